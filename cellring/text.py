"""Reads a user's text file."""

from pathlib import Path

from cellring.errors import InputError

MAX_BYTES = 100_000_000


def read_text(path: Path, most_bytes: int = MAX_BYTES) -> str:
    """Raises `InputError` if the file is missing, too large or not UTF-8."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.stat().st_size > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_bytes // 10**6} MB")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
