"""Finds the user's files that a job needs, and lays them out again on another machine."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cellring.errors import InputError

MAX_BYTES, MAX_FILES = 64_000_000, 20_000  # they travel with every job


class File(NamedTuple):
    content: bytes
    mode: int


class Files(NamedTuple):
    by_path: dict[str, File]
    """The paths are absolute, as on the machine that they came from."""
    current_folder: str

    def lay_out(self, root: Path) -> Path:
        """Write them under `root`, and return the folder from which relative paths find them."""
        for path, file in self.by_path.items():
            copy = root / path.lstrip("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.content)
            copy.chmod(file.mode)
        folder = root / self.current_folder.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def named_by(text: str, folder: Path) -> Iterator[Path]:
    """What a SPEC or option refers to in `folder`: `net.gml,part=largest`, `my.py:f` or `my:f`."""
    name = re.split("[,:]", text)[0].strip()
    module = name.partition(".")[0]
    candidates = [text, name]
    if module.isidentifier():
        candidates += [f"{module}.py", f"{module}/__init__.py"]
    for candidate in candidates:
        path = folder / candidate
        if candidate and os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a long name)
            yield path.parent if path.name == "__init__.py" else path
            return


def gather(paths: Iterable[Path]) -> Files:
    """Read the files. A folder brings all that it holds, and a module the modules beside it."""
    by_path: dict[str, File] = {}
    size = 0
    for path in paths:
        for file in filter(Path.is_file, _with_companions(path)):
            name = os.path.abspath(file)  # noqa: PTH100 (`resolve` would follow links)
            if name in by_path:
                continue
            facts = file.stat()
            size += facts.st_size
            if size > MAX_BYTES or len(by_path) >= MAX_FILES:
                raise InputError(
                    f"with {path}, there is more to send to the workers than {MAX_BYTES:,} bytes "
                    f"or {MAX_FILES:,} files: install large things on them instead"
                )
            by_path[name] = File(file.read_bytes(), facts.st_mode & 0o777)
    return Files(by_path, str(Path.cwd()))


def _with_companions(path: Path) -> Iterable[Path]:
    if path.is_dir():
        return path.rglob("*")
    return path.parent.glob("*.py") if path.suffix == ".py" else [path]
