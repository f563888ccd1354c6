import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellring.errors import InputError
from cellring.topologies import parse_spec
from cellring.topologies.spec import FAMILIES


@pytest.mark.parametrize("spec", ["dcell,4,1", "dcell,k=1,n=4", "dcell,4,k=1", " DCell, 4, 1 "])
def test_positions_keywords_case_and_spaces(spec):
    assert parse_spec(spec).spec == "dcell,4,1"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("dcel,4,1", "did you mean dcell"),
        ("dcell,1,1", "n must be 2"),
        ("dcell,4", "k is missing"),
        ("dcell,4,n=3", "n is given twice"),
        ("dcell,4,1.5", "whole number"),
        ("dcell,4,99999999", "lower k"),
        ("hypercube,-1", "n must be 1"),
        ("hypercube,3,3", "too many"),
        ("octagon,x=1", "x is not one of d"),
    ],
)
def test_errors_name_the_cause(spec, cause):
    with pytest.raises(InputError, match=cause):
        parse_spec(spec)


@given(
    st.sampled_from(list(FAMILIES)),
    st.lists(
        st.one_of(st.integers().map(str), st.text("0123456789nkd=-. ", max_size=4)), max_size=3
    ),
)
def test_any_arguments_give_a_fabric_that_reads_back_or_a_clear_error(family, arguments):
    try:
        fabric = parse_spec(",".join([family, *arguments]))
    except InputError as error:
        assert family in str(error).lower()
    else:
        assert parse_spec(fabric.spec).servers == fabric.servers
