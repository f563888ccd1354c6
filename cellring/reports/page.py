"""One self-contained HTML page, for one result or several side by side."""

import re
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cellring.pictures.embedding import picture_script, picture_style
from cellring.pictures.scene import State, scene_of
from cellring.reports import page_charts, page_tables
from cellring.reports.names import controlled_by, distinct_tails, without_folders
from cellring.reports.page_tables import Cell, PageTable
from cellring.reports.repeating import recipe_for
from cellring.reports.result import DrillResult
from cellring.reports.settings import as_typed, lab_options
from cellring.reports.steps import steps_of
from cellring.reports.story import Story
from cellring.reports.summary import machine_mark, machine_warning
from cellring.reports.tables import csv_text
from cellring.topologies.model.plain_text import plain_text

MAX_FAILURES, MAX_PROGRAMS = 20, 20
MAX_FILE_NAME = 80  # letters
_WEB = Path(__file__).with_name("web")


def page(results: Mapping[str, DrillResult]) -> str:
    """The page for these results. Several are compared, each under its key, such as its folder."""
    environment = Environment(
        loader=FileSystemLoader(_WEB), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "cell": _cell,
        "csv": _csv,
        "data_address": _data_address,
        "file_stem": _file_stem,
    }
    script = picture_script() + (_WEB / "page.js").read_text("utf-8")
    stories = [Story(result) for result in results.values()]
    titles, comparison = [stories[0].result["name"]], None
    if len(results) > 1:
        titles = [plain_text(title) for title in distinct_tails(list(results))]
        comparison = _comparison(dict(zip(titles, results.values(), strict=True)))
    return environment.get_template("page.html").render(
        runs=[_run(title, story) for title, story in zip(titles, stories, strict=True)],
        comparison=comparison,
        style=picture_style() + (_WEB / "page.css").read_text("utf-8"),
        script=script,
        script_digest=b64encode(sha256(script.encode()).digest()).decode(),
        most_failures=MAX_FAILURES,
    )


def _comparison(results: Mapping[str, DrillResult]) -> dict[str, object]:
    return {
        "runs": page_tables.run_table(results),
        "settings": page_tables.settings_table(results),
        "charts": list(page_charts.comparison_charts(results)),
    }


def _run(title: str, story: Story) -> dict[str, object]:
    """All that the template shows of one result."""
    result, is_sweep = story.result, story.result["sweep"]
    megabytes = {name: each["bytes"] / 1e6 for name, each in result["load"].items()}
    programs = [each["program"] for each in story.stored.get("workloads", []) if "program" in each]
    steps = steps_of(story)
    return {
        "title": title,
        "result": result,
        "lead": story.lead(),
        "controlled_by": controlled_by(result),
        "machine_warning": machine_warning(result),
        "mark": machine_mark(result),
        "streams": page_tables.stream_table(story),
        "events": page_tables.cable_table(story) if is_sweep else page_tables.event_table(story),
        "ranking": page_charts.sweep_chart(result) if is_sweep and result["events"] else None,
        "timelines": list(page_charts.timeline_charts(result)),
        "workloads": page_tables.work_table(result),
        "programs": programs[:MAX_PROGRAMS],
        "steps": steps,
        "busiest": page_charts.busiest_chart(story, megabytes) if megabytes else None,
        "drawing": {
            "scene": scene_of(result["layout"]),
            "steps": [step.state for step in steps.steps],
            "load": State(load=megabytes, load_unit="MB"),
        },
        "recipe": recipe_for(story.stored),
        "options": {
            name: ", ".join(map(without_folders, texts))
            for name, value in lab_options(result).items()
            if (texts := as_typed(name, value))
        },
    }


def _cell(value: Cell) -> str:
    if value is None:
        return "-"
    return value if isinstance(value, str) else f"{value:,.10g}"


def _csv(table: PageTable) -> str:
    return csv_text(table.header, (list(row.values()) for row in table.rows))


def _data_address(content: str | bytes, kind: str) -> str:
    """Nothing in such an address can be taken for part of the page."""
    data = content.encode() if isinstance(content, str) else content
    return f"data:{kind};base64,{b64encode(data).decode()}"


def _file_stem(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")[-MAX_FILE_NAME:]
