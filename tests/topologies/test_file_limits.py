"""Files that are too large or too deep are refused by cause, in a process with little memory."""

import os
import resource

import pytest

from tests.helpers import cellring

MEMORY = 700 * 2**20
CPU_SECONDS = 10  # far more than a refusal takes, and far less than reading these in full


def nested_aliases(last_line):
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    for level in range(1, 12):
        lines.append(f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]")
    return "\n".join([*lines, last_line])


def numbered(pattern, count):
    return "".join(pattern.format(number, number + 1) for number in range(count))


FILES = {
    "long.txt": (lambda: "a b\n" * 6_000_000, "1,000,000 lines"),
    "cell.csv": (lambda: f"a,b\nb,{'c' * 200_000}\n", "cell.csv:2: cannot split"),
    "line.csv": (lambda: f"a,b\nb,{'c' * 20_000_000}\n", "line.csv:2: longer than the limit"),
    "deep.gml": (lambda: "graph [" + " a [" * 50_000 + " ]" * 50_001, "nested too deeply"),
    "deep.json": (lambda: "[" * 100_000, "nested too deeply"),
    "deep.dot": (lambda: "graph " + "{" * 100 + "}" * 100, "nested more than 6 deep"),
    "wide.dot": (lambda: "graph {" + "a--b;" * 100_001 + "}", "at most 100,000 edges"),
    "servers.txt": (lambda: numbered("{0} {1}\n", 250_000), "limit of 250,000 servers"),
    "servers.csv": (lambda: "from,to\n" + numbered("{0},{1}\n", 260_000), "250,000 servers"),
    "servers.gml": (lambda: "graph [" + numbered(" node [ id {0} ]", 250_001), "250,000 servers"),
    "servers.graphml": (lambda: numbered('<node id="{0}"/>', 250_001), "250,000 servers"),
    "names.adjlist": (lambda: ("a " * 1_000 + "\n") * 2_001, "2,000,000 names"),
    "full.txt,format=matrix": (lambda: ("1 " * 1_500 + "\n") * 1_500, "1,000,000 cables"),
    "key.yaml": (lambda: nested_aliases("? *a11\n: 1"), "parts"),
    "deep.yaml": (lambda: "[" * 200 + "]" * 200, "nested too deeply"),
    "deeper.yaml": (lambda: "[" * 1_000_000, "nest"),
    "long.yaml": (lambda: "events: [" + "x," * 990_000 + "]", "200,000 parts"),
}


def limit_resources():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


@pytest.mark.parametrize("name", FILES)
def test_a_clear_refusal(tmp_path, name):
    text, cause = FILES[name]
    (tmp_path / name.partition(",")[0]).write_text(text())
    command = "drill" if name.endswith(".yaml") else "info"
    one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # each reserves address space
    done = cellring(command, tmp_path / name, status=2, preexec_fn=limit_resources, env=one_thread)
    (message,) = done.stderr.splitlines()
    assert cause in message
