"""Our reading of rule text, against what Open vSwitch holds after loading that text."""

import random
from contextlib import suppress

import pytest

from cellring import InputError
from cellring.rules.ofctl.lines import cleaned_lines
from cellring.rules.ofctl.parse import parse_files
from tests.lab import random_text
from tests.lab.dummy_bridge import PORTS, dummy_bridge
from tests.rules.examples import GROUP_1, REFUSED_FLOWS, REFUSED_GROUPS, SAME_MEANING

GROUPS = f"{GROUP_1}\ngroup_id=2,type=indirect,bucket=3\n"


@pytest.fixture(scope="module")
def bridge():
    with dummy_bridge() as started:
        yield started


def is_accepted(flows="", groups=""):
    with suppress(InputError):
        return not parse_files("s0", PORTS, flows, GROUPS + groups).not_modelled
    return False


def assert_read_as_loaded(bridge, flows, groups):
    ours = parse_files("s0", PORTS, flows, groups)
    assert bridge.load("\n".join(cleaned_lines(flows)), "\n".join(cleaned_lines(groups))) is None
    for option in ("--no-names", "--names", "--color=always"):
        held = bridge.listing(option)
        misread = ours.rules.flows.items() - held.rules.flows.items()
        assert [ours.describe(match) for match, _ in misread] == []
        assert held.rules == ours.rules


def test_random_text_that_we_accept_loads_and_reads_the_same_when_dumped(bridge):
    chance = random.Random(1)
    flows = [random_text.flow(chance, priority) for priority in range(3_000)]
    flows = [line for line in flows if is_accepted(flows=line)]
    groups = [random_text.group(chance, number) for number in range(100, 700)]
    groups = [line for line in groups if is_accepted(groups=line)]
    assert len(flows) > 900
    assert len(groups) > 150
    assert_read_as_loaded(bridge, "\n".join(flows), GROUPS + "\n".join(groups))


def test_the_examples_mean_to_open_vswitch_what_they_do_to_us(bridge):
    flows = [
        f"priority={priority},{line}"
        for priority, (text, _) in enumerate(SAME_MEANING)
        for line in text.splitlines()
    ]
    assert_read_as_loaded(bridge, "\n".join(flows), GROUPS)


def test_open_vswitch_refuses_the_examples_that_we_refuse(bridge):
    assert bridge.load("", GROUP_1) is None
    for command, examples in (("add-groups", REFUSED_GROUPS), ("add-flows", REFUSED_FLOWS)):
        for text, _ in examples:
            assert bridge.ofctl(command, "-", input=text, check=False).returncode, text
