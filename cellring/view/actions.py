"""All that a page may ask for. Names are looked up in the fabric, and nothing is ever run."""

import asyncio
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from cellring.errors import InputError, LabError
from cellring.lab.api import Lab
from cellring.lab.requests import CONTROLLER, EVERYTHING
from cellring.view.broadcast import Broadcast, follow_broadcast
from cellring.view.probe import Probe
from cellring.view.threads import in_thread
from cellring.view.watcher import Watcher


class _Action(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Fail(_Action):
    do: Literal["fail"]
    name: str
    silent: bool = False


class Restore(_Action):
    do: Literal["restore"]
    name: str


class StartProbe(_Action):
    do: Literal["start probe"]
    source: str
    target: str


class SendBroadcast(_Action):
    do: Literal["broadcast"]
    source: str


class Press(_Action):
    """A button that needs no name."""

    do: Literal["stop controller", "start controller", "restore all", "stop probe", "check"]


Action = Fail | Restore | StartProbe | SendBroadcast | Press
_READER: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="do")])


def read_action(text: bytes) -> Action:
    """Raises `InputError` unless the JSON is one of the actions."""
    try:
        return _READER.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            ": ".join(["not an action", *map(str, first["loc"]), first["msg"]])
        ) from None


class Actions:
    def __init__(self, lab: Lab, watcher: Watcher) -> None:
        self._lab, self._watcher = lab, watcher
        self._broadcasting = asyncio.Lock()

    async def perform(self, action: Action) -> Broadcast | None:
        """Raises `InputError` or `LabError` if it cannot be done."""
        lab = self._lab
        match action:
            case Fail(name=name, silent=silent):
                await in_thread(lab.fail, name, silent=silent)
            case Restore(name=name):
                await in_thread(lab.restore, name)
            case Press(do="stop controller"):
                await in_thread(lab.fail, self._unshadowed(CONTROLLER))
            case Press(do="start controller"):
                await in_thread(lab.restore, self._unshadowed(CONTROLLER))
            case Press(do="restore all"):
                await in_thread(lab.restore, self._unshadowed(EVERYTHING))
            case Press(do="check"):
                await self._check()
            case StartProbe(source=source, target=target):
                await self._start_probe(source, target)
            case Press(do="stop probe"):
                self._watcher.use_probe(None)
            case SendBroadcast(source=source):
                return await self._broadcast(source)
        await self._watcher.look()
        return None

    def _unshadowed(self, word: str) -> str:
        if self._lab.fabric.labelled(word) is not None:
            raise InputError(f"a node is labelled {word!r}, so the lab would take this for it")
        return word

    async def _check(self) -> None:
        status = await in_thread(self._lab.status)
        if status["converged"]:
            self._watcher.log("note", "read every bridge: the lab has converged")
        else:
            self._watcher.log("error", f"read every bridge: {'; '.join(status['problems'])}")

    async def _start_probe(self, source: str, target: str) -> None:
        fabric = self._lab.fabric
        if fabric.server(source) == fabric.server(target):
            raise InputError(f"a probe needs two different servers, not {source} twice")
        probe = await in_thread(Probe, self._lab, fabric.server(source), fabric.server(target))
        self._watcher.use_probe(probe)

    async def _broadcast(self, source: str) -> Broadcast:
        origin = self._lab.fabric.server(source)
        if self._broadcasting.locked():
            raise LabError("a broadcast is on its way already: wait for it to end")
        async with self._broadcasting:
            broadcast = await in_thread(follow_broadcast, self._lab, origin)
        self._watcher.log("note" if broadcast["ok"] else "error", broadcast["summary"])
        return broadcast
