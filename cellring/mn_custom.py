"""For `mn --custom`: offers every family by name, and graph files as `--topo file,PATH`.

mn runs this with its own Python, gives it no __file__, and copies every name that it leaves into
its own globals. Hence the one function, which also finds cellring.
"""


def _topos() -> dict[str, object]:
    import sys
    from functools import partial
    from pathlib import Path

    sys.path.append(str(Path(_topos.__code__.co_filename).resolve().parents[1]))
    from cellring.topologies.spec import FAMILIES
    from cellring.topologies.topo import FabricTopo

    return {"file": FabricTopo, **{name: partial(FabricTopo, name) for name in FAMILIES}}


topos = _topos()
