from cellring.verifier.faults import FaultBudget
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import packet_classes
from cellring.verifier.search import search


def violations(network, listings, kinds=("unicast", "arp", "broadcast")):
    """What the verifier finds with no further cuts. It runs here, since forking would be slower."""
    model, servers = Model(network, listings.__getitem__), range(network.fabric.servers)
    return [
        (finding.kind, finding.reason, finding.source, finding.target)
        for packets in packet_classes([listing.rules for listing in listings], kinds)
        for finding in search(model, packets, servers, FaultBudget()).findings
    ]
