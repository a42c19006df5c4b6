"""The built-in rules."""

from headway.rules.compaction_loop import CompactionLoop
from headway.rules.context_runaway import ContextRunaway
from headway.rules.cyclic_loop import CyclicLoop
from headway.rules.error_streak import ErrorStreak
from headway.rules.exact_repeat import ExactRepeat
from headway.rules.failing_task import FailingTask
from headway.rules.idle_children import IdleChildren
from headway.rules.no_action import NoAction
from headway.rules.no_progress import NoProgress
from headway.rules.plateau import Plateau
from headway.rules.rereading import Rereading
from headway.rules.rule import Rule
from headway.rules.runaway_reply import RunawayReply
from headway.rules.same_error import SameError
from headway.rules.silence import Silence
from headway.rules.stalled import Stalled
from headway.rules.tests_removed import TestsRemoved

# Where two rules see one loop, the earlier one explains it.
_IN_ORDER: tuple[type[Rule], ...] = (
    *(NoProgress, Plateau, ExactRepeat, SameError, CyclicLoop, Rereading, NoAction, Stalled),
    *(RunawayReply, CompactionLoop, IdleChildren, FailingTask, TestsRemoved, ErrorStreak, ContextRunaway, Silence),
)
RULES = {rule.name: rule for rule in _IN_ORDER}
