"""One look for every picture. Series differ in dash as well as in colour."""

import warnings
from itertools import cycle

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

# Okabe and Ito's palette, which stays distinct for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
INK, GREY = "#222222", "#AAAAAA"
DASHES = ("-", "--", "-.", ":")
MARKERS = "os^Dv"


def series_styles() -> "cycle[dict[str, str]]":
    colours = (BLUE, ORANGE, GREEN, PINK, INK, SKY)
    return cycle({"color": c, "linestyle": d} for c, d in zip(colours, cycle(DASHES), strict=False))


def is_printable(text: str) -> bool:
    """Whether the font has all the text's letters."""
    if text.isascii():
        return True
    font = get_font(findfont(FontProperties()))
    return all(font.get_char_index(ord(letter)) for letter in text)


def new_figure(width: float, height: float) -> Figure:
    rcParams["text.parse_math"] = False  # a name with $ in it is text
    warnings.filterwarnings("ignore", "Glyph .* missing")
    rcParams["svg.hashsalt"] = "cellring"
    return Figure(figsize=(width, height), layout="constrained")
