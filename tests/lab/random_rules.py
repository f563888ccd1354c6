"""Random rules and packets for bridge s0 of hypercube,3, and what Open vSwitch makes of them."""

import re
import socket
import struct
from collections import Counter

from cellring import InputError
from cellring.rules.fields import FIELDS, UDP
from cellring.rules.ofctl import words
from cellring.rules.ofctl.parse import parse_files
from cellring.rules.ofctl.parse_fields import masked_value
from cellring.rules.ofctl.words import NotModelledError
from cellring.verifier.conditions import HashChoice
from cellring.verifier.packet_classes import ARP_REPLY, ipv4
from cellring.verifier.packets import PacketSpace
from cellring.verifier.simulator import Simulator

SELECT, LAST_TABLE = 4, 3
GROUP_KINDS = {1: "ff", 2: "indirect", 3: "all", SELECT: "select", 5: "ff"}
END_MARK = b"\xff" * 6 + b"\x02" * 6 + b"\x88\xb5" + bytes(46)

MATCHES = [
    "", "", "ip", "udp,tp_dst=0x8/0x8", "ip,nw_dst=10.0.4.0/255.255.4.0", "ip,nw_ttl=1", "arp",
    "arp,arp_tpa=10.0.2.1", "mpls", "mpls,mpls_label=5", "mpls,mpls_bos=0", "dl_vlan=7",
    "vlan_tci=0x1000/0x1000", "vlan_tci=0/0x1000", "reg0=1/1", "xreg0=0x200000000/0x200000000",
    "metadata=2/2", "in_port=2", "in_port=3", "dl_dst=00:00:00:00:00:01/00:00:00:00:00:01",
]  # fmt: skip
WRITES = [
    "load:1->reg0[0]", "set_field:2/2->reg0", "set_field:00:00:00:00:00:01->eth_dst",
    "load:3->eth_src[8..11]", "move:eth_dst[0..1]->reg0[0..1]", "load:3->in_port[]",
    "move:eth_dst[0..7]->eth_src[16..23]", "push_vlan:0x8100,set_field:4103->vlan_vid",
    "mod_vlan_vid:7",
]  # fmt: skip
OUTPUTS = ["output:1", "output:2", "output:3", "output:4", "output:9", "in_port", "flood", "all"]
ONLY_FOR = {
    "ip": ["dec_ttl", "set_field:2->nw_ttl", "set_field:1->nw_ttl", "set_field:10.0.4.1->ip_dst"],
    "udp": ["set_field:8->udp_dst", "dec_ttl"],
    "mpls": ["dec_mpls_ttl", "set_field:5->mpls_label", "set_mpls_ttl:2", "push_mpls:0x8847"],
    "dl_vlan=7": ["strip_vlan", "load:3->vlan_tci[13..15]"],
}


def rules(chance):
    """The text of some flows and groups that Open vSwitch will load."""
    groups = "\n".join(_groups(chance))
    flows = [flow for flow in _flows(chance) if _is_valid(flow)]
    return "\n".join(flows), groups


def _is_valid(flow):
    """A few lose a prerequisite half-way, such as `ip` after `push_mpls`."""
    empty_groups = "\n".join(f"group_id={number},type=all" for number in GROUP_KINDS)
    try:
        parse_files("s0", [], flow, empty_groups)
    except InputError:
        return False
    return True


def _groups(chance):
    for number, kind in GROUP_KINDS.items():
        count = 1 if kind == "indirect" else chance.randint(2, 3)
        buckets = [_bucket(chance, number, kind) for _ in range(count)]
        yield f"group_id={number},type={kind},{','.join(buckets)}"


def _bucket(chance, number, kind):
    earlier_groups = [f"group:{earlier}" for earlier in range(1, min(number, SELECT))]
    finals = [*OUTPUTS, "resubmit(,3)", *earlier_groups, "group:99"]
    actions = chance.sample([*WRITES, "dec_ttl", "pop_vlan"], chance.randrange(3))
    actions += chance.sample(finals, chance.choice([0, 1, 1, 1, 1, 2]))
    chance.shuffle(actions)
    watches = ["watch_port:3,", "watch_port:4,", "watch_port:9,"]
    if number > 1:
        watches.append("watch_group:1,")
    watch = chance.choice({"ff": watches, "select": [*watches, "", ""]}.get(kind, [""]))
    return f"bucket={watch}actions={','.join(actions) or 'drop'}"


def _flows(chance):
    with_sets = chance.random() < 0.5
    yield "priority=999,dl_type=0x88b5,actions=all,in_port"
    for table in range(LAST_TABLE + 1):
        for priority, match in enumerate(["", *chance.sample(MATCHES, 5)]):
            actions = ",".join(_actions(chance, table, match, with_sets)) or "drop"
            yield f"table={table},priority={priority},{match},actions={actions}"


def _actions(chance, table, match, with_sets):
    # Open vSwitch 3.1 aborts if a pop_mpls or a select group comes with an action set pending.
    pool = [*WRITES, *OUTPUTS, *ONLY_FOR.get(match.partition(",")[0], []) * 4, "output:reg0[0..1]"]
    if table < LAST_TABLE:
        pool += [f"resubmit(,{later})" for later in range(table + 1, LAST_TABLE + 1)]
        pool += [f"group:{number}" for number in GROUP_KINDS if number != SELECT or not with_sets]
        pool.append(f"clone({chance.choice(WRITES)},{chance.choice(OUTPUTS)})")
        pool.append(f"clone({chance.choice(WRITES)},resubmit(,{LAST_TABLE}))")
        pool.append(f"resubmit(3,{LAST_TABLE})")
    actions = chance.choices(pool, k=chance.randrange(4))
    if match == "ip" and chance.random() < 0.5:
        actions.append("push_mpls:0x8847")
    elif match.startswith("mpls") and not with_sets and chance.random() < 0.4:
        actions.append("pop_mpls:0x8847" if "bos=0" in match else "pop_mpls:0x0800")
    elif table < LAST_TABLE and with_sets:
        if chance.random() < 0.1:
            actions.append("clear_actions")
        if written := chance.sample([*WRITES[:4], *OUTPUTS, "group:2"], chance.randrange(3)):
            actions.append(f"write_actions({','.join(written)})")
    if chance.random() < 0.2:
        actions.append("write_metadata:2/2")
    if table < LAST_TABLE and chance.random() < 0.7:
        actions.append(f"goto_table:{chance.randint(table + 1, LAST_TABLE)}")
    return actions


def packet(chance):
    """The class of a packet from h1, and its target."""
    udp = ipv4(tp_dst=chance.choice([1, 9]))
    return chance.choice([ARP_REPLY, udp, udp]), chance.randrange(2, 8)


def predictions(model, packet_class, target):
    """The header that h1 sends, and what s0 sends on under each choice that its hashes have."""
    space = PacketSpace(model.fabric, packet_class, [1], [target])
    simulator = Simulator(model, space)
    arrival = simulator.arrival_by(0, 2, space.as_sent)
    allowed, pending = [], [frozenset()]
    while pending:
        choices = pending.pop()
        outcome = simulator.outcome(arrival, frozenset(), choices)
        if any(escape.kind == "undecided" for escape in outcome.escapes):
            raise NotModelledError
        allowed.append(Counter((sent.port, sent.header.bits) for sent, _ in outcome.sent))
        untaken = [each for each in outcome.dependencies if isinstance(each, HashChoice)]
        pending += [choices | {choice} for choice in untaken]
    return space.as_sent.bits, allowed


def frame(header):
    """A header's bytes, with checksums left at zero."""

    def pack(*names):
        return b"".join(FIELDS[n].read(header).to_bytes(FIELDS[n].width // 8, "big") for n in names)

    tci = FIELDS["vlan_tci"].read(header)
    data = pack("eth_dst", "eth_src") + (struct.pack("!HH", 0x8100, tci & ~0x1000) if tci else b"")
    data += pack("eth_type")
    labels = FIELDS["mpls"].read(header)
    while labels:
        data, labels = data + (labels & 0xFFFFFFFF).to_bytes(4, "big"), labels >> 32
    if FIELDS["nw_proto"].read(header) != UDP:
        return (
            data
            + bytes.fromhex("00010800060400")
            + pack("arp_op", "arp_sha", "arp_spa", "arp_tha", "arp_tpa")
        )
    ip = (
        b"\x45\0\0\x1c"
        + bytes(4)
        + pack("nw_ttl", "nw_proto")
        + bytes(2)
        + pack("ip_src", "ip_dst")
    )
    return data + ip + pack("udp_src", "udp_dst") + b"\0\x08\0\0"


def frames_until_mark(tap):
    """What the bridge sent out of a port, with the IP checksum zeroed as in `frame`."""
    while True:
        data, (_, _, direction, *_) = tap.recvfrom(2048)
        if direction != socket.PACKET_OUTGOING:
            continue
        if data == END_MARK:
            return
        yield data[:-18] + bytes(2) + data[-16:] if data[-28:-24] == b"\x45\0\0\x1c" else data


_DATAPATH_FIELDS = {"eth": "eth_", "ipv4": "ip_", "udp": "udp_", "mpls": "mpls_"}


def frames_in_trace(trace, header, port_numbers):
    """Play the trace's datapath actions on the header. None if the trace stops short."""
    sent = Counter()

    def write(name, value, mask=-1):
        field = FIELDS[name]
        return header & ~field.holding(mask) | field.holding(value & mask)

    for line in re.findall(r"Datapath actions: (.*)", trace):
        for action, text in words.split(line):
            values = dict(re.findall(r"(\w+)=([^,()]+)", text))
            if action in ("hash", "recirc"):
                return None
            if action.isdecimal() and action in port_numbers:
                sent[port_numbers[action], header] += 1
            elif action == "set":
                for key, value in values.items():
                    name = _DATAPATH_FIELDS[text.partition("(")[0]] + key
                    name = "nw_ttl" if name == "ip_ttl" else name
                    header = write(name, *masked_value(name, value))
            elif action == "push_vlan":
                header = write("vlan_tci", int(values["pcp"]) << 13 | 0x1000 | int(values["vid"]))
            elif action == "pop_vlan":
                header = write("vlan_tci", 0)
            elif action in ("push_mpls", "pop_mpls"):
                stack = FIELDS["mpls"].read(header)
                if action == "push_mpls":
                    label, tc, bos, ttl = (
                        int(values[key]) for key in ("label", "tc", "bos", "ttl")
                    )
                    header = write("mpls", stack << 32 | label << 12 | tc << 9 | bos << 8 | ttl)
                else:
                    header = write("mpls", stack >> 32)
                header = write("eth_type", int(values["eth_type"], 16))
            else:
                assert action in ("drop", "userspace") or action.isdecimal(), action
    return sent
