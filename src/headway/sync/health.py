"""What `headway doctor` says about sync."""

from collections.abc import Iterator

from headway.core.destination import Destination
from headway.core.text import counted
from headway.journal import Journal, destinations
from headway.sync.service import Service, ServiceError

_TIMEOUT_SECONDS = 5


def examine(journal: Journal, destination: Destination | None) -> Iterator[tuple[bool | None, str]]:
    """Each line with whether it is good news; None for a mere note. The service is asked, and told nothing."""
    with journal.reading() as db:
        unsent = destinations.unsent_events(db)
        done = destinations.progress(db, destination.id if destination else "")
    if destination is not None:
        try:
            Service(destination, _TIMEOUT_SECONDS).post("poll", {"journal": "doctor"}, "commands")
        except ServiceError as error:
            yield False, str(error)
        else:
            yield True, f"{destination.url} accepts the API key"
            if done.problem and destination.id in unsent:
                yield None, f"the last try to sync failed: {done.problem}"
        if waiting := unsent.pop(destination.id, 0):
            yield None, f"{counted(waiting, 'event')} still to upload; they go when a run is at work"
        if done.rejected:
            yield None, f"{counted(done.rejected, 'item')} will never reach the service; the last: {done.rejection}"
    if unsent:
        yield None, f"{counted(sum(unsent.values()), 'event')} still to upload under another URL or key"
