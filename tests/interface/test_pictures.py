from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from cellring.pictures.labels import LETTER_WIDTH, LINE_HEIGHT, label_offsets


@given(st.lists(st.complex_numbers(max_magnitude=60), min_size=1, max_size=15))
def test_labels_never_overlap(places):
    offsets = label_offsets(places, ["abc"] * len(places), font=10)
    assert offsets[0] == 0
    for one, other in combinations(map(sum, zip(places, offsets, strict=True)), 2):
        gap = one - other
        assert abs(gap.real) > 39.9 * LETTER_WIDTH or abs(gap.imag) > 9.9 * LINE_HEIGHT
