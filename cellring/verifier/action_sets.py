"""The order in which Open vSwitch runs a bucket or an action set."""

from functools import lru_cache

from cellring.rules import foreign_actions as foreign
from cellring.rules.values import Action, Actions, Load, Move, Output, Resubmit, ToGroup

_FIRST = (
    foreign.PopVlan,
    foreign.PopMpls,
    foreign.PushMpls,
    foreign.PushVlan,
    foreign.DecTtl,
    foreign.DecMplsTtl,
)
_FINAL = ((ToGroup,), (Output,), (Resubmit, foreign.ResubmitAs))


@lru_cache(1 << 12)
def in_set_order(actions: Actions) -> Actions:
    """Tags and TTLs, then writes, then one final action. With no final action, nothing runs."""

    def last(*kinds: type) -> list[Action]:
        return [action for action in actions if isinstance(action, kinds)][-1:]

    final = next(filter(None, (last(*kinds) for kinds in _FINAL)), None)
    if final is None:
        return ()
    writes = [action for action in actions if isinstance(action, Load | Move)]
    return (*(action for kind in _FIRST for action in last(kind)), *writes, *final)
