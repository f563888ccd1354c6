"""A Mininet host that is set up as a lab's hosts are."""

from typing import Any

from mininet.node import Host


class FabricHost(Host):
    def config(self, **options: Any) -> Any:
        result = super().config(**options)
        interface = self.defaultIntf()
        self.cmd("ip route add default dev", interface)  # for multicast and 255.255.255.255
        self.cmd("echo 0 >/proc/sys/net/ipv4/icmp_echo_ignore_broadcasts")
        # The userspace datapath would pass on unfinished checksums and oversized segments.
        self.cmd("ethtool --offload", interface, "tx off")
        self._turn_ipv6_off()
        return result

    def _turn_ipv6_off(self) -> None:
        """On every link of this host's bridge, or the kernel would send frames of its own there.

        An interface class could not do this, since `TCLink` brings its own.
        """
        own_link = self.defaultIntf().link
        bridge = own_link.intf2.node if own_link.intf1.node is self else own_link.intf1.node
        for link in (each.link for each in bridge.intfList() if each.link):
            for end in (link.intf1, link.intf2):
                end.cmd(f"echo 1 >/proc/sys/net/ipv6/conf/{end.name}/disable_ipv6")
