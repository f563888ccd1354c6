"""What the tests of graph files share."""

from cellring.topologies import parse_spec


def spec_of(folder, name, text):
    """Write the file, and return its SPEC. `name` may have options, and ` / ` ends a line."""
    (folder / name.partition(",")[0]).write_bytes(text.replace(" / ", "\n").encode())
    return str(folder / name)


def read(folder, name, text):
    return parse_spec(spec_of(folder, name, text))


def labelled_cables(fabric):
    return {frozenset(map(fabric.node_label, cable)) for cable in fabric.cables}


def cables(text):
    """From `a|b, b|c`."""
    return {frozenset(cable.split("|")) for cable in text.split(", ")}
