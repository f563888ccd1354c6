"""Mistakes that people make in rules, applied to one server's `ovs-ofctl` files."""

import re

# Each is (the kind of file, a pattern, what to put in place of one match of it).
MUTATIONS = {
    "deleted flow": ("flows", r"(?m)^.*table=[35].*\n", ""),
    "swapped ports": ("groups", r"output:([23])", lambda port: f"output:{5 - int(port[1])}"),
    "wrong watch port": ("groups", r"watch_port:\d+", "watch_port:1"),
    "missing pop": ("flows", r"load:\w+->eth_src\[\d+\.\.47\],(?=output:1)", ""),
    "ring with no stop": ("flows", r"(?m)^.*table=6,priority=4.*\n", ""),
    "shadowing priority": ("flows", r"(?m)(?<=table=5,priority=)2(?=,eth_dst=02)", "999"),
    "dropped ARP replies": ("flows", r"\Z", "table=4,priority=99,arp,arp_op=2,actions=drop\n"),
}


def mutated(name, flows, groups, chance):
    kind, pattern, replacement = MUTATIONS[name]
    texts = {"flows": flows, "groups": groups}
    place = chance.choice(list(re.finditer(pattern, texts[kind])))
    new = replacement(place) if callable(replacement) else replacement
    texts[kind] = texts[kind][: place.start()] + new + texts[kind][place.end() :]
    return texts["flows"], texts["groups"]
