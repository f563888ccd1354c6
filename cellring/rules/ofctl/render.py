"""The compiler's rules as lines for `ovs-ofctl add-flows` and `add-groups`."""

from functools import lru_cache
from ipaddress import IPv4Address

from cellring.rules.values import (
    COOKIE,
    IN_PORT,
    Action,
    Actions,
    Bits,
    Bucket,
    Goto,
    Group,
    Load,
    Match,
    Move,
    Output,
    Resubmit,
    Rules,
    Spread,
    Term,
    ToGroup,
)


def flows_file(rules: Rules) -> str:
    """One line for each flow, by table and then by falling priority."""
    in_order = sorted(rules.flows, key=lambda match: (match.table, -match.priority, match.terms))
    return "".join(f"cookie={COOKIE:#x},{flow(match, rules.flows[match])}\n" for match in in_order)


def groups_file(rules: Rules) -> str:
    """One line for each group, by number."""
    return "".join(f"{group(*entry)}\n" for entry in sorted(rules.groups.items()))


def flow(match: Match, actions: Actions) -> str:
    """One flow. An action that the compiler never writes raises TypeError.

    >>> flow(Match.of(0, 5), (Output(2), Goto(1)))
    'table=0,priority=5 actions=output:2,goto_table:1'
    """
    return f"{_match(match)} actions={_actions(actions)}"


def group(number: int, value: Group) -> str:
    return ",".join([f"group_id={number}", f"type={value.kind}", *map(_bucket, value.buckets)])


def _bucket(bucket: Bucket) -> str:
    watches = {"watch_port": bucket.watch_port, "watch_group": bucket.watch_group}
    watched = "".join(f"{name}:{value}," for name, value in watches.items() if value is not None)
    return f"bucket={watched}actions={_actions(bucket.actions)}"


@lru_cache(1 << 16)
def _match(match: Match) -> str:
    return ",".join(
        [f"table={match.table}", f"priority={match.priority}", *map(_term, match.terms)]
    )


def _term(term: Term) -> str:
    match term.field:
        case "eth_src" | "eth_dst":
            value, mask = mac_text(term.value), mac_text(term.mask)
            return f"{term.field}={value}/{mask}".removesuffix("/ff:ff:ff:ff:ff:ff")
        case "arp_tpa":
            return f"{term.field}={IPv4Address(term.value)}/{IPv4Address(term.mask)}"
        case "eth_type":
            return f"{term.field}={term.value:#06x}"
    return f"{term.field}={term.value}"


def mac_text(number: int) -> str:
    return number.to_bytes(6, "big").hex(":")


@lru_cache(1 << 16)
def _actions(actions: Actions) -> str:
    return ",".join(map(_action, actions)) or "drop"


def _action(action: Action) -> str:
    match action:
        case Output(port):
            return "in_port" if port == IN_PORT else f"output:{port}"
        case ToGroup(number):
            return f"group:{number}"
        case Load(bits, value):
            return f"load:{value:#x}->{_bits(bits)}"
        case Move(source, target):
            return f"move:{_bits(source)}->{_bits(target)}"
        case Spread(count, bits, (fields, basis, algorithm, argument)):
            return f"multipath({fields},{basis},{algorithm},{count},{argument},{_bits(bits)})"
        case Resubmit(table):
            return f"resubmit(,{table:d})"
        case Goto(table):
            return f"goto_table:{table:d}"
    raise TypeError(f"the compiler does not write {action}")


def _bits(bits: Bits) -> str:
    return f"{bits.field}[{bits.offset}..{bits.offset + bits.width - 1}]"
