"""Random rules and packets for bridge s0 of hypercube,3, and what Open vSwitch makes of them."""

import re
import socket
import struct
from collections import Counter

from cellring.rules.fields import ARP, FIELDS, UDP, header_with
from cellring.rules.ofctl import words
from cellring.rules.ofctl.parse import parse_listing
from cellring.verifier.packet_classes import PacketClass, ipv4
from tests.lab.support import await_failover, ofctl

SELECT = 4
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
]  # fmt: skip
OUTPUTS = ["output:1", "output:2", "output:3", "output:4", "output:9", "in_port", "flood", "all"]
ONLY_FOR = {
    "ip": ["dec_ttl", "set_field:2->nw_ttl", "set_field:1->nw_ttl", "set_field:10.0.4.1->ip_dst"],
    "udp": ["set_field:8->udp_dst", "dec_ttl"],
    "mpls": ["dec_mpls_ttl", "set_field:5->mpls_label", "set_mpls_ttl:2", "push_mpls:0x8847"],
    "dl_vlan=7": ["strip_vlan", "load:3->vlan_tci[13..15]"],
}


def install(lab, chance, dead):
    """Put new rules on s0 with these of its cables cut, and read back what it holds."""
    names = [lab.fabric.cable_name(cable) for cable in dead]
    lab.restore("h0-h2", "h0-h4")
    lab.fail(*names)
    ofctl(lab, "del-flows", "s0")  # first: Open vSwitch 3.1 aborts if a flow loses two groups
    ofctl(lab, "del-groups", "s0")
    ofctl(lab, "add-groups", "s0", "-", input="\n".join(_groups(chance)))
    for flow in _flows(chance):
        ofctl(lab, "add-flow", "s0", flow, check=False)  # it refuses a few, which is no matter
    await_failover(lab, names)
    return parse_listing("s0", *lab.dumps([0])[0])


def _groups(chance):
    for number, kind in enumerate(["ff", "indirect", "all", "select", "ff"], 1):
        buckets = []
        for _ in range(1 if kind == "indirect" else chance.randint(2, 3)):
            finals = [
                *OUTPUTS,
                "resubmit(,3)",
                *(f"group:{earlier}" for earlier in range(1, min(number, SELECT))),
            ]
            actions = chance.sample([*WRITES, "dec_ttl", "pop_vlan"], chance.randrange(3))
            actions += chance.sample(finals, chance.choice([0, 1, 1, 1, 1, 2]))
            chance.shuffle(actions)
            watches = [
                "watch_port:3,",
                "watch_port:4,",
                "watch_port:9,",
                *["watch_group:1,"] * (number > 1),
            ]
            watch = chance.choice({"ff": watches, "select": [*watches, "", ""]}.get(kind, [""]))
            buckets.append(f"bucket={watch}actions={','.join(actions) or 'drop'}")
        yield f"group_id={number},type={kind},{','.join(buckets)}"


def _flows(chance):
    # Open vSwitch 3.1 aborts if a pop_mpls or a select group comes with an action set pending.
    with_sets = chance.random() < 0.5
    numbers = [number for number in range(1, 6) if number != SELECT or not with_sets]
    yield "priority=999,dl_type=0x88b5,actions=all,in_port"
    for table in range(4):
        for priority, match in enumerate(["", *chance.sample(MATCHES, 5)]):
            own = ONLY_FOR.get(match.partition(",")[0], [])
            onward = [f"resubmit(,{later})" for later in range(table + 1, 4)] + [
                "resubmit(3,3)"
            ] * (table < 3)
            groups = [f"group:{number}" for number in numbers] * (table < 3)
            pool = [*WRITES, *OUTPUTS, *own * 4, *onward, *groups, "output:reg0[0..1]"]
            actions = chance.choices(pool, k=chance.randrange(4))
            if actions.count("strip_vlan") > 1:
                actions = ["strip_vlan"]  # Open vSwitch would refuse the second
            if match == "ip" and chance.random() < 0.5:
                actions.append("push_mpls:0x8847")
            elif match.startswith("mpls") and not with_sets and chance.random() < 0.4:
                actions.append("pop_mpls:0x8847" if "bos=0" in match else "pop_mpls:0x0800")
            elif table < 3 and with_sets:
                actions += ["clear_actions"] * (chance.random() < 0.1)
                written = chance.sample([*WRITES[:4], *OUTPUTS, "group:2"], chance.randrange(3))
                actions += [f"write_actions({','.join(written)})"] * bool(written)
            actions += ["write_metadata:2/2"] * (chance.random() < 0.2)
            if table < 3 and chance.random() < 0.7:
                actions.append(f"goto_table:{chance.randint(table + 1, 3)}")
            yield f"table={table},priority={priority},{match},actions={','.join(actions) or 'drop'}"


def packet(chance):
    """PacketClass from h1, and its target."""
    arp = PacketClass(
        "", header_with(eth_type=ARP, arp_op=2), ("eth_src", "arp_spa"), ("eth_dst", "arp_tpa")
    )
    udp = ipv4(tp_dst=chance.choice([1, 9]))
    return chance.choice([arp, udp, udp]), chance.randrange(2, 8)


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
                sent[int(port_numbers[action]), header] += 1
            elif action == "set":
                for key, value in values.items():
                    name = words.field_name(_DATAPATH_FIELDS[text.partition("(")[0]] + key)
                    header = write(name, *words.masked(name, value))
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
                assert action == "drop" or action.isdecimal(), action
    return sent
