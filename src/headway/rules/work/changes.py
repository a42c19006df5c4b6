"""Follows what the agent changes."""

from headway.core.events import BOOKKEEPING, RUN, Event


class Changes:
    def __init__(self) -> None:
        self.count = 0
        self.last = 0  # a seq
        self.last_attempt = 0
        self.last_call = ""
        self.rev = ""
        self.unrevised_edit = 0  # seq of an edit since which nothing was run and no revision was given

    def observe(self, event: Event) -> bool:
        """Whether the code is not what it was before."""
        call, change = event.call, event.change
        # The same write twice running leaves the file as it was; each undo goes one further back.
        changed = change.made and (change.undoes or not call.digest or call.digest != self.last_call)
        changed |= bool(change.rev and self.rev and change.rev != self.rev)
        self.last_call, self.rev = call.digest if change.made else self.last_call, change.rev or self.rev
        # To stash or revert, as one does to see whether a failure is old, is no attempt at mending it.
        is_attempt = call.kind != BOOKKEEPING and not (change.undoes and call.kind != RUN)
        if changed and is_attempt:
            self.count += 1
            # A new revision shows only afterwards. The evidence is the edit that led to it, if that was seen.
            self.last = event.seq if change.made else self.unrevised_edit or event.seq
        if change.made or change.rev or call.kind == RUN:
            self.unrevised_edit = event.seq if change.made else 0
        if (changed or change.made) and is_attempt:
            self.last_attempt = event.seq
        return changed
