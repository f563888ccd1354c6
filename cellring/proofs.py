"""Verifies, compares and traces rules without a lab, and answers as the commands' `--json` does.

The verifier is imported where it is used, since it is slow to load.
"""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellring.collector import collector_paused
from cellring.controller.planning.policy import Policy
from cellring.topologies.spec import Spec
from cellring.verifier.results import Comparison, Trace, Verdict

if TYPE_CHECKING:
    from cellring.verifier.intent_entries import GivenIntent


def verify(
    spec: Spec,
    rules: str | Path | None = None,
    *,
    intent: "GivenIntent" = None,
    failures: int = 0,
    of: str = "cables",
    fail: Iterable[str] = (),
    only: Collection[str] = (),
    **policy: Any,
) -> Verdict:
    """Check that rules deliver every packet exactly once, or do as `intent` says.

    Args:
        spec: The fabric, in any form that `fabric` takes, or a file pasted from stock Mininet.
        rules: A folder of `<bridge>.flows` and `<bridge>.groups` files, or a file from
            `dpctl dump-flows`. None means those in the pasted file, or else cellring's own.
        intent: A list of `allow`, `deny` and `ignore` entries, or a YAML file of them.
        failures: Also try every set of up to this many more faults, with no controller to help.
        of: What those faults may be: `"cables"`, `"servers"`, `"switches"` or `"any"`.
        fail: The cables, servers, switches or patterns that have already failed.
        only: Check only these of `"unicast"`, `"arp"` and `"broadcast"`.
        **policy: `routing`, `broadcast` and `protection`, for cellring's own rules.

    Returns:
        The verdict. Unless it is `ok`, its `violations` show what goes wrong.

    Raises:
        InputError: An argument is not valid, a file cannot be read as rules or as an intent, or
            the fabric has more than 4,096 servers or is too densely joined.

    >>> verify("dcell,4,1", failures=1, of="any")["ok"]
    True
    >>> verify("hypercube,2", intent=[{"deny": {"to": "h3"}}])["violations"][0]["kind"]
    'leak'
    """
    from cellring.models import load_model
    from cellring.verifier import verdict
    from cellring.verifier.intent_entries import read_intent

    with collector_paused():
        model = load_model(spec, rules, fail, Policy(**policy), for_all_packets=True)
        return verdict.verify(model, failures, only, of, read_intent(model.fabric, intent))


def compare(
    spec: Spec,
    rules: str | Path | None = None,
    *,
    against: str | Path,
    failures: int = 0,
    of: str = "cables",
    fail: Iterable[str] = (),
    only: Collection[str] = (),
    **policy: Any,
) -> Comparison:
    """List the packets whose fate or path under `rules` differs from that under `against`.

    Args:
        against: The earlier rules, as a folder or a file. The rest are as for `verify`.

    Raises:
        InputError: As `verify` does.

    >>> import cellring, tempfile
    >>> with tempfile.TemporaryDirectory() as old:
    ...     count = cellring.write_rules("hypercube,2", old, protection=False)
    ...     compare("hypercube,2", against=old, failures=1)["changes"][0]["failures"]
    ['h0-h1']
    """
    from cellring.models import load_model, with_rules
    from cellring.verifier import changes

    new = load_model(spec, rules, fail, Policy(**policy), for_all_packets=True)
    return changes.compare(with_rules(new.network, Path(against)), new, failures, only, of)


def trace(
    spec: Spec,
    source: str,
    target: str,
    rules: str | Path | None = None,
    *,
    packet: str = "icmp",
    fail: Iterable[str] = (),
    **policy: Any,
) -> Trace:
    """Follow one packet through the rules.

    Args:
        source: The name or label of the server that sends it.
        target: That of the server that it is for, or `"broadcast"`.
        packet: A match that it fits, such as `"tcp,tp_dst=22"`. The rest are as for `verify`.

    Raises:
        InputError: As `verify` does, or the ends or the packet are not valid.

    >>> trace("dcell,4,1", "0.0", "4.3", packet="tcp,tp_dst=22")["path"]
    ['h0', 'h3', 'h16', 'h19']
    """
    from cellring.models import load_model
    from cellring.verifier.diagnosis import trace_named

    return trace_named(load_model(spec, rules, fail, Policy(**policy)), source, target, packet)
