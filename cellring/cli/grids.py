"""What the `drill` command does differently for a grid."""

from pathlib import Path

from cellring.cli.output import note, print_json, print_table, print_verdict
from cellring.errors import InputError
from cellring.grids.result import GridResult
from cellring.grids.table import grid_table


def names_a_grid(what: str | None, has_grid_options: bool) -> bool:
    """With a grid's options, a file with no `matrix` is a grid of its `repeats`."""
    from cellring.document import Document  # these are slow to load
    from cellring.drills.planning import is_drill_file

    if is_drill_file(what):
        return has_grid_options or Document(Path(what)).has("matrix")
    if has_grid_options:
        raise InputError("--resume and --scheduler are for grids: give a .yaml drill file")
    return False


def show_grid(result: GridResult, folder: Path | None, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        table = grid_table(result)
        print_table(table.header, table.rows, left=len(result["matrix"]))
        if table.caption:
            print(table.caption)
        print_verdict(result["name"], result["failures"])
    if folder:
        note(f"wrote {folder / 'summary.csv'}, and its figures beside it")
        if result["interrupted"]:
            note("to continue, give the same command with --resume")
