"""The Python interface, as people first try it."""

import subprocess
import sys

import networkx as nx
import pytest

import cellring
from cellring import InputError, Lab, LabError

DCELL = "dcell,4,1"


def test_one_name_serves_for_a_list_of_one():
    assert cellring.ring(DCELL, fail="h3-h16") == cellring.ring(DCELL, fail=["h3-h16"])
    assert cellring.ring(DCELL, fail_hops="h0-h1") == cellring.ring(DCELL, fail_hops=["h0-h1"])
    assert len(cellring.verify(DCELL, only="arp")["covered"]) == 2


def test_quantities_may_have_units():
    options = Lab(DCELL, bfd="100ms", bandwidth="1Gbit").options
    assert (options.bfd, options.bandwidth) == (0.1, 1000)


def test_a_networkx_graph_is_a_spec():
    petersen = nx.petersen_graph()
    assert cellring.info(petersen)["connectivity"] == 3
    assert cellring.ring(petersen)["hamiltonian"] == "impossible"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: cellring.route(DCELL, 0, 19), "0 is not a name"),
        (lambda: cellring.ring(DCELL, fail=[("h3", "h16")]), "is not a name"),
        (lambda: cellring.verify(DCELL, protection="false"), "True or False"),
        (lambda: cellring.info(4), "4 is not a fabric"),
        (lambda: Lab(DCELL, bandwith="1Gbit"), "did you mean bandwidth"),
        (lambda: Lab(DCELL).fail(["h0-h4"]), "is not a name"),
        (lambda: Lab(DCELL).run("h0", ["ping", "h1"]), "word by word"),
        (lambda: Lab(DCELL).run("h0"), "word by word"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()


def test_a_lab_that_was_never_started_says_how_to():
    with pytest.raises(LabError, match="with Lab"):
        Lab(DCELL).status()


def test_beside_a_users_own_controller_py(tmp_path):
    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "controller.py").write_text("MINE = True")
    (tmp_path / "test_mine.py").write_text("from controller import MINE\ndef test(): assert MINE")
    assert "1 passed" in python("-m", "pytest").stdout
    script = "import controller, cellring; assert cellring.verify('hypercube,2')['ok']"
    assert python("-c", script).returncode == 0
