"""One run of a grid. This is all that happens on a cluster's worker."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from cellring.document import Document
from cellring.drills.interruptions import hold_signals
from cellring.drills.planning import swept_if
from cellring.drills.playing import play
from cellring.drills.reading import scenario_of
from cellring.drills.scenario import Scenario
from cellring.drills.setting import Setting
from cellring.reports.folder import save_reports
from cellring.reports.result import Origin
from cellring.units import seconds


class Overrides(NamedTuple):
    """What the caller gives in place of the file's keys."""

    lab_options: dict[str, Any]
    sweep: bool = False
    warm_up: str | None = None


@dataclass(frozen=True)
class Trial:
    number: int
    labels: dict[str, str]
    repeat: int
    """From 1."""
    seed: int
    document: Document
    overrides: Overrides

    def scenario(self) -> Scenario:
        content = self.document.content | {"seed": str(self.seed), "repeats": "1"}
        setting = Setting(None, self.overrides.lab_options)
        scenario = scenario_of(self.document.with_content(content, {}), setting)
        if self.overrides.warm_up is not None:
            scenario = replace(scenario, warm_up=seconds(self.overrides.warm_up))
        if self.labels:
            scenario = replace(scenario, name=f"{scenario.name} ({described(self.labels)})")
        origin: Origin = {
            "path": str(self.document.path),
            "overridden": list(self.overrides.lab_options),
            "warm_up_s": None if self.overrides.warm_up is None else scenario.warm_up,
            "lab": None,
            "run_file": yaml.safe_dump(content, sort_keys=False, allow_unicode=True),
        }
        return swept_if(self.overrides.sweep, replace(scenario, origin=origin))


def described(labels: dict[str, str]) -> str:
    return "; ".join(f"{name}: {value}" for name, value in labels.items())


def run_trial(trial: Trial) -> dict[str, bytes]:
    """The files of the drill's folder, by name. The page is left to `cellring report`."""
    with hold_signals() as interruptions, tempfile.TemporaryDirectory(prefix="cellring-") as name:
        folder = Path(name)
        result = play(trial.scenario(), None, folder, lambda _: None, interruptions)
        save_reports(result, folder, with_page=False)
        return {file.name: file.read_bytes() for file in folder.iterdir()}
