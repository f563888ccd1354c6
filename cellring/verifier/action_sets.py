"""The order in which Open vSwitch runs a bucket or an action set.

The source is `ofpacts_execute_action_set` in its lib/ofp-actions.c.
"""

from functools import lru_cache

from cellring.rules import foreign_actions as foreign
from cellring.rules.values import Action, Actions, Load, Move, Output, Resubmit, ToGroup

_TAG_AND_TTL_ORDER = (
    foreign.PopVlan,
    foreign.PopMpls,
    foreign.PushMpls,
    foreign.PushVlan,
    foreign.DecTtl,
    foreign.DecMplsTtl,
)


@lru_cache(1 << 12)
def in_set_order(actions: Actions) -> Actions:
    """Tags and TTLs, then writes, then one final action. With no final action, nothing runs.

    >>> in_set_order((Output(1), Output(2), foreign.DecTtl()))
    (DecTtl(), Output(port=2))
    """
    final = (
        _last(actions, foreign.Unmodelled)
        or _last(actions, ToGroup)
        or _last(actions, Output)
        or _last(actions, Resubmit, foreign.ResubmitAs)
    )
    if final is None:
        return ()
    tags_and_ttls = [_last(actions, kind) for kind in _TAG_AND_TTL_ORDER]
    writes = [action for action in actions if isinstance(action, Load | Move)]
    return (*filter(None, tags_and_ttls), *writes, final)


def _last(actions: Actions, *kinds: type) -> Action | None:
    for action in reversed(actions):
        if isinstance(action, kinds):
            return action
    return None
