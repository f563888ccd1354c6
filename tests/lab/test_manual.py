"""Runs the manual: every `console` block's commands, and every `python` block."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from cellring.cli import app
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(f"(?ms)^```{language}\n(.*?)^```", page.read_text())


def checked(command):
    """A drill may miss its limits on a busy machine, but it must reach a verdict."""
    if " drill " not in command:
        return command
    return f"{command} >verdict || {{ [ $? = 1 ] && grep -q ': FAILED$' verdict; }} || exit 1"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:console|python)")], ids=lambda p: p.stem
)
def test_the_page_works_as_written(page, tmp_path):
    tools = Path(sys.executable).parent
    environment = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"}
    commands = re.findall(r"(?m)^\$ (cellring .*)", "".join(blocks(page, "console")))
    # A network of its own gives the page a lab called `default` of its own, gone when it ends.
    private = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
    script = "\n".join(map(checked, commands))
    subprocess.run([*private, "sh", "-ec", script], cwd=tmp_path, env=environment, check=True)
    for number, code in enumerate(blocks(page, "python")):
        (file := tmp_path / f"test_{number}.py").write_text(code)
        runner = ["-m", "pytest", "-q"] if "def test_" in code else []
        subprocess.run([sys.executable, *runner, file], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_command_and_option():
    reference = (ROOT / "docs/commands.md").read_text()
    for name, command in get_command(app).commands.items():
        options = [p.opts[0] for p in command.params if p.opts[0].startswith("-")]
        assert [each for each in (f"`{name}", *options) if each not in reference] == []
