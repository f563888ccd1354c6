"""Resolves more pairs than a stock kernel's ARP table holds: `python -m tests.lab.arp_table`."""

from itertools import combinations

from cellring import Lab
from cellring.lab.machine import neighbour_limit


def main():
    with Lab("dcell,34,0", protection=False) as lab:
        sockets = {f"h{server}": lab.socket(f"h{server}") for server in range(lab.fabric.servers)}
        for each in sockets.values():
            each.bind(("", 9))
            each.settimeout(60)
        for source, target in combinations(sockets, 2):
            sockets[source].sendto(b"?", (lab.ip(target), 9))
            sockets[target].recv(1)
        tables = lab.run("h0", "ip", "-all", "netns", "exec", "ip", "neighbour").stdout
    print(tables.count("lladdr"), "ARP entries at once, against a limit of", neighbour_limit())
    assert tables.count("lladdr") > neighbour_limit()


if __name__ == "__main__":
    main()
