"""The browser's picture as text, to be served or to be put inside a page."""

from pathlib import Path

_FOLDER = Path(__file__).with_name("web")
_PARTS = ("svg", "fabric", "camera", "space", "nodes", "lines", "faults", "legend", "picture")


def picture_script() -> str:
    """JavaScript that defines one global, `FabricPicture`, which `web/picture.js` describes."""
    parts = "\n".join((_FOLDER / f"{part}.js").read_text("utf-8") for part in _PARTS)
    return f'const FabricPicture = (() => {{\n"use strict";\n{parts}\nreturn Picture;\n}})();\n'


def picture_style() -> str:
    return (_FOLDER / "picture.css").read_text("utf-8")
