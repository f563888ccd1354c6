"""The figures in a grid's table for the terminal."""

import pytest

from cellring.grids.table import grid_table


@pytest.mark.parametrize(
    ("mean", "margin", "shown"),
    [
        (857.71, 2_312.0, "857.7 +- 2,300"),
        (31_485.2, 120.0, "31,490 +- 120"),
        (0.48851, 0.000012, "0.4885 +- 0.000012"),
        (0.0, 0.0, "0 +- 0"),
    ],
)
def test_figures_have_no_exponent(mean, margin, shown):
    common = {"routing": "ecmp", "runs": 2, "failed_runs": 0, "machine_limited_runs": 0}
    passed = {**common, "series": "drill", "measure": "passed", "mean": 1.0}
    interval = {"mean": mean, "low": mean - margin, "high": mean + margin}
    rate = {**common, "series": "transfer", "measure": "megabits", **interval}

    table = grid_table({"matrix": {"routing": ["ecmp"]}, "rows": [passed, rate]})

    assert table.rows == [["ecmp", "2 of 2", shown, ""]]
