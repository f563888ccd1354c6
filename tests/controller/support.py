from cellring.verifier.coverage import Coverage
from cellring.verifier.faults import FaultBudget
from cellring.verifier.model import Model
from cellring.verifier.search import search


def violations(network, listings, kinds=("unicast", "arp", "broadcast")):
    """What the verifier finds with no further cuts. It runs here, since forking would be slower."""
    model, servers = Model(network, listings.__getitem__), range(network.fabric.servers)
    return [
        (finding.kind, finding.reason, finding.source, finding.targets)
        for packets in Coverage(
            network.fabric, [listing.rules for listing in listings], kinds
        ).classes()
        for finding in search(model, packets, servers, FaultBudget()).findings
    ]


def overlap(one, other):
    return not any(
        a.field == b.field and (a.value ^ b.value) & a.mask & b.mask
        for a in one.terms
        for b in other.terms
    )
