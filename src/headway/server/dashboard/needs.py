"""Which runs need a person now. A run's stored `attention` says only that it once did, and never lapses."""

import time
from collections.abc import Sequence

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When

from headway.core.events import TOOL, Event
from headway.core.runs import RUNNING, STOPPED
from headway.server.runs.limits import DAY
from headway.server.runs.models import ASKING, CALM, FLAGGED, HALTED, WAITING, Finding, OverrideRequest, Run
from headway.server.runs.stories import load_events

_MOVED_ON_AFTER = 5  # tool calls since a refusal
_EVENTS_READ = 30  # enough to hold those calls, with the model calls between them
_MAX_READ = 50  # runs for one page; the refusals of any others are taken to be awaited
_RECORDED_WITHIN = 5  # seconds from the offer of a code to the event of its refusal


class Needs:
    """Of the runs that it is given."""

    def __init__(self, runs: QuerySet[Run]) -> None:
        since = time.time() - DAY
        self.awaited = _awaited(runs, since)
        is_recent = Q(last_at__gte=since) | Q(finding__at__gte=since)
        need = Case(
            # If its machine is gone, a stop stays pending for ever. The person has done all that they can.
            When(Q(attention=CALM) | Q(held=STOPPED), then=CALM),
            When(attention=HALTED, then=HALTED),
            When(pk__in=list(self.awaited), then=ASKING),
            When(is_recent & ~Q(worst_action=""), then=FLAGGED),
            default=CALM,
        )
        self.runs = runs.annotate(need=need).order_by("-need", "-last_at", "-pk")

    def load(self, pks: Sequence[int]) -> list[Run]:
        """Neediest first, each with its present need as its `attention`. They are for showing, not saving."""
        runs = list(self.runs.filter(pk__in=pks).select_related("task", "parent", "finding"))
        for run in runs:
            run.attention = run.need
        return list(runs)


def was_made(request: OverrideRequest, events: Sequence[Event]) -> bool:
    """Whether the refused call went through later, as it does after `headway allow`, of which no service hears."""
    return any(not event.denied for event in _attempts(request, _calls_since(request, events)))


def _awaited(runs: QuerySet[Run], since: float) -> dict[int, OverrideRequest]:
    """By run, the newest refusal that its agent may be waiting on. Most agents find another way instead."""
    is_gone = Finding.objects.filter(run=OuterRef("run"), at__gte=OuterRef("at"), params__pattern="gone")
    undecided = OverrideRequest.objects.filter(
        ~Exists(is_gone), run__in=runs.filter(attention=ASKING, state=RUNNING), state=WAITING, at__gte=since
    )
    newest = {request.run_id: request for request in undecided.order_by("at", "pk")}
    for request in sorted(newest.values(), key=lambda each: -each.at)[:_MAX_READ]:
        events = load_events(Run(pk=request.run_id), last=_EVENTS_READ)
        calls = _calls_since(request, events)
        if was_made(request, events) or len(calls) - len(_attempts(request, calls)) >= _MOVED_ON_AFTER:
            del newest[request.run_id]
    return newest


def _calls_since(request: OverrideRequest, events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.type == TOOL and event.at >= request.at]


def _attempts(request: OverrideRequest, calls: Sequence[Event]) -> list[Event]:
    """The refused call, and each time that it was made again."""
    refusal = next((event for event in calls if event.denied), None)
    if refusal is None or not refusal.call or refusal.at > request.at + _RECORDED_WITHIN:
        return []
    return [event for event in calls if event.call == refusal.call and event.seq >= refusal.seq]
