"""Builds what the verifier works on, from a spec and from rules of any source."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cellring.collector import collector_paused
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.pipeline.layout import MAX_COMPILED, Tag
from cellring.controller.planning.policy import Policy
from cellring.controller.updates.versions import loadable
from cellring.errors import InputError
from cellring.rules.folder import read_listings
from cellring.rules.ofctl.parse import Listing
from cellring.rules.pasted.dumps import has_dumps, read_dumps
from cellring.rules.pasted.network import as_built, listings_of, read_cabling
from cellring.text import read_text
from cellring.topologies import Fabric, Network
from cellring.topologies.custom.as_built import AsBuilt
from cellring.topologies.spec import Spec, names_a_file, shared_fabric
from cellring.verifier.limits import require_few_turns
from cellring.verifier.model import Model

RulesPath = str | Path | None


def load_model(
    spec: Spec,
    rules: RulesPath,
    fail: Iterable[str],
    policy: Policy,
    *,
    for_all_packets: bool = False,
) -> Model:
    """The network that the spec describes, with the given rules or else cellring's own.

    With `for_all_packets`, a fabric that is too dense to verify is refused before rules are made.

    Raises:
        InputError: The spec, a name or the rules cannot be read, or the fabric is too large.
    """
    fabric, listings = (
        _pasted(str(spec), rules) if is_pasted(spec, rules) else (shared_fabric(spec), [])
    )
    fabric.require_at_most(MAX_COMPILED, "verification")
    if for_all_packets:
        require_few_turns(fabric)
    network = Network.without(fabric, fail)
    if rules is None and not listings:
        with collector_paused():
            listings = [*map(Listing, loadable(Compiler(fabric, policy), network.cut))]
        return Model(network, listings.__getitem__, tag=vars(Tag.of(fabric, policy.rings)))
    if policy != Policy():
        raise InputError("routing, broadcast and protection are for cellring's own rules")
    if rules is not None and not listings:
        return with_rules(network, Path(rules))
    return Model(network, listings.__getitem__)


def is_pasted(spec: Spec, rules: RulesPath) -> bool:
    """Whether the spec is what stock Mininet printed, with dumps in it or in the file `rules`."""
    if not (isinstance(spec, str | Path) and names_a_file(str(spec))):
        return False
    try:
        text = read_text(Path(spec))
    except (InputError, OSError):  # it may be a graph file with options, or a compressed one
        return False
    return has_dumps(text) or (rules is not None and Path(rules).is_file() and "-eth0:" in text)


def with_rules(network: Network, path: Path) -> Model:
    """The network with the rules in a folder, or in a file from `dpctl dump-flows`."""
    fabric = network.fabric
    if isinstance(fabric, AsBuilt):
        switches = fabric.names(fabric.nodes[fabric.servers :])
        listings = listings_of(fabric, read_dumps(read_text(path), str(path), switches))
    elif path.is_file():
        dumps = read_dumps(read_text(path), str(path), [*map(fabric.bridge, fabric.nodes)])
        listings = list(dumps.values())
    else:
        listings = read_listings(fabric, path)
    tag = None
    if any(listing.has_our_cookie for listing in listings):
        with suppress(InputError):  # then the rules cannot be ours after all
            tag = vars(Tag.of(fabric))
    return Model(network, listings.__getitem__, tag=tag)


def _pasted(spec: str, rules: RulesPath) -> tuple[Fabric, list[Listing]]:
    text, dumps = read_text(Path(spec)), Path(rules or spec)
    if dumps.is_dir():
        raise InputError(f"the rules for {spec} must be a file from `dpctl dump-flows`")
    by_switch = read_dumps(read_text(dumps), str(dumps), read_cabling(text, spec)[1])
    fabric = as_built(text, spec, by_switch)
    listings = listings_of(fabric, by_switch)
    listings[-1].warnings += [f"{spec}: {note}" for note in fabric.notes]
    return fabric, listings
