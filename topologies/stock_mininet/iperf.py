"""A mend for Mininet's `iperf` command."""

import mininet.net
from mininet.node import Host
from mininet.util import waitListening


def mend_iperf() -> None:
    """Keep Mininet 2.3's `iperf` command from hanging, as it does on any network with iperf 2.1.

    It waits for a result line from its own port probe, which iperf no longer prints. So the
    probe is followed by a tiny transfer, which does print one.
    """

    def wait_listening(client: Host, server: str, port: int) -> bool:
        return bool(
            waitListening(client, server, port) and client.cmd(f"iperf -n 1K -p {port} -c {server}")
        )

    mininet.net.waitListening = wait_listening
