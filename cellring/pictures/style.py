"""One look for every picture. Series differ in dash as well as in colour."""

import warnings
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import cycle
from pathlib import Path

from matplotlib import rc_context, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text

from cellring.topologies.model.plain_text import plain_text

# Okabe and Ito's palette, which stays distinct for colour-blind readers.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
PINK = "#CC79A7"
SKY = "#56B4E9"
RED = "#D55E00"

INK = "#222222"
GREY = "#AAAAAA"
DASHES = ("-", "--", "-.", ":")
MARKERS = "os^Dv"
LEGEND_LETTERS_PER_INCH = 11
LEGEND_SAMPLE = 8  # letters' worth of line and spacing


def series_styles() -> Iterator[dict[str, str]]:
    colours = (BLUE, ORANGE, GREEN, PINK, INK, SKY)
    pairs = zip(colours, cycle(DASHES), strict=False)
    return cycle({"color": colour, "linestyle": dash} for colour, dash in pairs)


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


def save_for_print(figure: Figure, path: Path) -> None:
    """As SVG or PDF, the same for the same data. Publishers refuse the usual Type 3 fonts."""
    date_key = "CreationDate" if path.suffix == ".pdf" else "Date"
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(path, metadata={date_key: None})


def svg_for_a_page(figure: Figure) -> bytes:
    """Letters are drawn as outlines, unless our font lacks some: then the browser draws them."""
    has_all_letters = all(is_printable(text.get_text()) for text in figure.findobj(Text))
    svg = BytesIO()
    with rc_context({"svg.fonttype": "path" if has_all_letters else "none"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def tidy_axes(axes: Axes, y_label: str) -> None:
    axes.set_ylabel(plain_text(y_label), size=9)
    axes.spines[["top", "right"]].set_visible(False)


def shortened(text: str, most_letters: int) -> str:
    """Both ends are kept, since paths and lists often differ only at one."""
    text, kept = plain_text(text), most_letters // 2
    return text if len(text) <= most_letters else f"{text[:kept]}…{text[-kept:]}"


def add_legend(
    figure: Figure, handles: Iterable[Artist], labels: Iterable[str], columns: int = 3
) -> None:
    """Below the figure, in no more columns than fit its width."""
    letters = int(figure.get_figwidth() * LEGEND_LETTERS_PER_INCH)
    texts = [shortened(label, letters - LEGEND_SAMPLE) for label in labels]
    widest = max(map(len, texts), default=0) + LEGEND_SAMPLE
    columns = max(1, min(columns, letters // widest))
    figure.legend(list(handles), texts, loc="outside lower center", ncols=columns, frameon=False)
