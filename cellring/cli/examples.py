"""The command that copies out the example drills."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from cellring.cli.output import note

commands = Typer()


@commands.command()
def examples(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to put them.")],
) -> None:
    """Copy the example drills and other files to a folder. Files that are already there are kept.

    \b
    Example:
      cellring examples drills
    """
    source = Path(__file__).parents[1] / "examples"
    folder.mkdir(parents=True, exist_ok=True)
    for file in sorted(filter(Path.is_file, source.iterdir())):
        copy = folder / file.name
        if copy.exists():
            note(f"kept {copy}")
        else:
            shutil.copyfile(file, copy)
            note(f"wrote {copy}")
