"""Random flows and groups for bridge s0, in every spelling, with no care for what is valid.

In a template, `<a;b>` is a choice and `{name}` is a random value of that kind.
"""

import re

PROTOCOLS = [
    "ip",
    "ipv4",
    "ip4",
    "tcp",
    "udp",
    "sctp",
    "icmp",
    "arp",
    "rarp",
    "mpls",
    "mplsm",
    "ipv6",
    "ip6",
    "tcp6",
    "udp6",
    "sctp6",
    "icmp6",
    "<dl_type;eth_type>=<0x0800;2048;0x806;0x8847;0x800/0xffff;0x88b5;*>",
    "ip,<nw_proto;ip_proto>=<6;17;1;0x84;47>",
]
ANY_MATCH = [
    "<in_port;in_port_oxm>=<{port};local;LOCAL;65534;controller;*>",
    "<dl_src;eth_src;dl_dst;eth_dst>=<{mac};{mac}/{mac};*>",
    "<metadata;reg0;reg1;reg3;reg15;xreg0;xreg1;xxreg0>=<{8};{32};{8}/{8};{32}/{32};0/0;*>",
    "<xreg0;xxreg0;metadata>=<{64};{64}/{64}>",
    "dl_vlan=<{12};0xffff;*>",
    "<dl_vlan_pcp;vlan_pcp>=<{3};*>",
    "vlan_vid=<{13};{13}/{13};0;*>",
    "vlan_tci=<{16};{16}/{16};0x1000/0x1000;0;0/0x1000;0x2000/0xe000;*>",
]
IP_MATCH = [
    "<nw_src;ip_src;nw_dst;ip_dst>=<{ip};{ip}/{ip};{ip}/{5};{ip}/010;{ip}/32;*>",
    "nw_tos=<{8};*>",
    "ip_dscp={6}",
    "<nw_ecn;ip_ecn>={2}",
    "nw_ttl=<{8};{8}/0xff;{8}/0xf;{8}/0>",
    "<nw_frag;ip_frag>=<no;yes;first;later;not_later;0>",
]
TRANSPORT_MATCH = ["<tp;tcp;udp;sctp>_<src;dst>=<{8};{16};{16}/{16};*>"]
ARP_MATCH = [
    "<arp_op;nw_proto>=<1;2;{8}>",
    "<arp_spa;arp_tpa;nw_src;nw_dst>=<{ip};{ip}/{5}>",
    "arp_<sha;tha>=<{mac};{mac}/{mac}>",
]
MATCHES_FOR = {
    "ip": IP_MATCH,
    "tcp": [*IP_MATCH, *TRANSPORT_MATCH * 3, "tcp_flags=<{12};{12}/{12};+syn-ack;syn|fin;-rst>"],
    "udp": [*IP_MATCH, *TRANSPORT_MATCH * 3],
    "sctp": TRANSPORT_MATCH,
    "icmp": [*TRANSPORT_MATCH, "<icmp;icmpv6>_<type;code>=<{8};*>"],
    "arp": ARP_MATCH,
    "rarp": ARP_MATCH,
    "mpls": ["mpls_label=<{20};{20}/0xf>", "mpls_tc={3}", "mpls_bos={1}", "mpls_ttl={8}"],
}
BOOKKEEPING = [
    "cookie=<{64};1/1>",
    "<idle;hard>_timeout=<0;3600;70000>",
    "importance={8}",
    "duration=1.5s",
    "n_<packets;bytes;flows>=7",
    "<idle;hard>_age=3",
    "send_flow_rem",
    "reset_counts",
    "check_overlap",
    "no_<packet;byte>_counts",
]

ANY_ACTION = [
    "{port}",
    "<output;OUTPUT>:{port}",
    "output({port})",
    "output=2",
    "<in_port;IN_PORT;flood;FLOOD;all;local>",
    "output:<in_port;flood;ALL;65531;4294967292;65280;none;0;s0>",
    "enqueue<:2:1;(3,1);:2q1;:flood:1>",
    "<controller;CONTROLLER:128;controller(max_len=9);controller(reason=no_match,id=1)>",
    "output:<reg0;reg1[0..3];NXM_NX_REG2[];NXM_OF_IN_PORT[]>",
    "group:<1;0x2;77>",
    "set_queue:{8}",
    "pop_queue",
    "note:<00.01;ab;zz>",
    "resubmit<(,{table});(3,{table});:3;(2,255);(in_port,7);(,255)>",
    "drop",
    "mod_dl_<src;dst>:{mac}",
    "set_field:<{mac};{mac}/{mac}>-><eth_src;dl_dst>",
    "set_field:<{32};{8}/{8}>-><reg0;reg9;xreg1;xxreg1;metadata>",
    "set_field:{port}->in_port<;;_oxm>",
    "load:<{3};{8}>-><reg0;NXM_NX_REG1;OXM_OF_PKT_REG2;NXM_NX_XXREG0;OXM_OF_METADATA><;[];[4..9]>",
    "load:{3}-><NXM_OF_ETH_SRC;OXM_OF_ETH_DST;eth_type;NXM_OF_IN_PORT;OXM_OF_IN_PORT><[];[0..2]>",
    "move:<reg0;eth_dst;NXM_OF_ETH_TYPE;in_port>[0..7]-><reg1;NXM_OF_ETH_SRC>[8..<15;15;16>]",
    "multipath(<eth_src;symmetric_l4;NW_DST;l5>,<0;50>,<hrw;modulo_n>,<2;010;0>,0,reg0[0..<0;7>])",
    "push_vlan:<0x8100;0x88a8;0x8100;0x800>",
    "<mod;mod;set>_vlan_vid:{12}",
    "<mod;mod;set>_vlan_pcp:{3}",
    "push_mpls:<0x8847;0x8848;0x800>",
    "<set_field:<{16};0>;load:{16}>->vlan_tci",
]
VLAN_ACTIONS = [
    "strip_vlan",
    "pop_vlan",
    "set_field:<{13};4101;{12}/0xfff;4101/0x1fff>->vlan_vid",
    "set_field:{3}-><vlan_pcp;dl_vlan_pcp>",
    "load:{3}-><OXM_OF_VLAN_VID[];vlan_pcp;vlan_tci[13..15]>",
]
IP_ACTIONS = [
    "mod_nw_<src;dst>:<{ip};{ip};{ip}/8>",
    "mod_nw_tos:<{8};16>",
    "mod_nw_ecn:{2}",
    "<mod;set>_nw_ttl:{8}",
    "dec_ttl<;;(1,2)>",
    "set_field:<{ip};{ip}/{5}>-><ip_src;nw_dst>",
    "set_field:{6}-><ip_dscp;nw_tos>",
    "set_field:<{2};1/1>-><nw_ecn;nw_ttl;nw_proto>",
    "move:NXM_OF_IP_SRC[]->OXM_OF_IPV4_DST[]",
    "load:{2}-><NXM_OF_IP_TOS;OXM_OF_IP_DSCP;NXM_NX_IP_TTL;NXM_OF_IP_DST>[<;0..1;1..3>]",
]
TRANSPORT_ACTIONS = [
    "mod_tp_<src;dst>:{16}",
    "set_field:{16}-><tp;tcp;udp;sctp>_<src;dst>",
    "load:{8}-><NXM_OF_TCP_SRC;OXM_OF_UDP_DST;tcp_flags>[]",
]
ACTIONS_FOR = {
    "ip": IP_ACTIONS,
    "tcp": IP_ACTIONS + TRANSPORT_ACTIONS * 2,
    "udp": IP_ACTIONS + TRANSPORT_ACTIONS * 2,
    "sctp": TRANSPORT_ACTIONS,
    "icmp": ["set_field:{8}->icmp<;v6>_<type;code>", "mod_tp_src:3"],
    "arp": [
        "<load:2;set_field:1>->arp_op",
        "set_field:{ip}-><arp_spa;nw_src>",
        "move:NXM_NX_ARP_SHA[]->NXM_NX_ARP_THA[]",
    ],
    "mpls": [
        "pop_mpls:<0x0800;0x8847>",
        "dec_mpls_ttl",
        "set_mpls_<label:{20};tc:{3};ttl:{8};ttl({8})>",
        "set_field:{1}->mpls_<label;tc;ttl;bos>",
    ],
}
EVERY_MATCH = [each for templates in MATCHES_FOR.values() for each in templates]
EVERY_ACTION = [each for templates in ACTIONS_FOR.values() for each in templates] + VLAN_ACTIONS


def flow(chance, priority):
    protocol = filled(chance, chance.choice(PROTOCOLS))
    family = protocol.rstrip("v46m")
    likely_matches = ANY_MATCH + MATCHES_FOR.get(family, []) * 2
    items = [protocol, f"priority={chance.choice([str, hex])(priority)}"]
    items += chance.choices(likely_matches, k=chance.randrange(5))
    items += _sometimes(chance, 0.2, PROTOCOLS + EVERY_MATCH)
    items += _sometimes(chance, 0.3, BOOKKEEPING)
    items += _sometimes(chance, 0.5, ["table=<0;1;2;010;255;254;0x1>"])
    chance.shuffle(items)
    head = ""
    for item in items:
        head += filled(chance, item).replace("=", chance.choice("===:")) + _separator(chance)

    likely_actions = ANY_ACTION + ACTIONS_FOR.get(family, []) * 2
    if "vlan" in head:
        likely_actions += VLAN_ACTIONS * 4
    actions = chance.choices(likely_actions, k=chance.randrange(4))
    actions += _sometimes(chance, 0.15, EVERY_ACTION)
    written = chance.choices(likely_actions + EVERY_ACTION[::3], k=chance.randrange(3))
    for instruction in (
        "clear_actions",
        f"write_actions({','.join(written)})",
        "write_metadata:<{8};{64}/{8}>",
        "goto_table:{table}",
    ):
        actions += _sometimes(chance, 0.15, [instruction])
    if chance.random() < 0.1:
        chance.shuffle(actions)
    body = _separator(chance).join(actions)
    return filled(chance, f"<;;;add ;add,>{head}<actions;actions;action>={body}<;;; # why>")


def group(chance, number):
    kind = filled(chance, "<all;select;indirect;ff;fast_failover>")
    items = [f"group_id={chance.choice([str, hex])(number)}", f"type={kind}"]
    if kind == "select":
        items += _sometimes(chance, 0.3, ["selection_method=<dp_hash;hash,fields(ip_src)>"])
    options = ["watch_port<:;=><{port};{port};ANY;local>", "watch_group:{2}", "weight:{2}"]
    for _ in range(chance.choice([0, 1, 1, 1, 2, 3])):
        bucket = _sometimes(chance, 0.1, ["bucket_id:{32}"])
        bucket += _sometimes(chance, 0.1 if kind in ("all", "indirect") else 0.9, options)
        actions = chance.choices(ANY_ACTION * 2 + EVERY_ACTION, k=chance.choice([0, 1, 1, 2, 2, 3]))
        bucket.append(f"<;actions=>{','.join(actions)}")
        items.append(f"bucket={','.join(bucket)}")
    return filled(chance, _separator(chance).join(items))


def filled(chance, template):
    text = template.replace("->", "→")
    while "<" in text:
        text = re.sub("<([^<>]*)>", lambda found: chance.choice(found[1].split(";")), text)
    return re.sub(r"\{(\w+)\}", lambda found: _value(chance, found[1]), text).replace("→", "->")


def _value(chance, kind):
    if kind == "mac":
        style = chance.choice(["{:02x}", "{:x}", "{:02X}"])
        return ":".join(style.format(chance.choice([0, 2, 0xAB, 0xFF])) for _ in range(6))
    if kind == "ip":
        return ".".join(str(chance.choice([0, 10, 77, 255])) for _ in range(4))
    if kind == "port":
        return chance.choice(["{}", "0{}", "s0-eth{}", '"s0-eth{}"']).format(chance.randint(1, 5))
    if kind == "table":
        return chance.choice(["0", "2", "7", "011", "253"])
    style = chance.choice(["{}", "{}", "{:#x}", "{:#X}", "0{:o}"])
    return style.format(chance.getrandbits(int(kind)))


def _sometimes(chance, probability, templates):
    return [chance.choice(templates)] if chance.random() < probability else []


def _separator(chance):
    return chance.choice([",", ",", ",", ", ", " ", "\t"])
