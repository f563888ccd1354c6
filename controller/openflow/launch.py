"""Runs a Ryu app in this process, on either framework. os-ken has no launcher of its own."""

import argparse
import gc
import logging
import os
import random
import signal
import socket
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from cellring.errors import InputError

CELLRING_APP = "cellring.controller.openflow.app"

SEND_TIMEOUT = 120  # seconds, over TCP; a first bundle can queue behind hundreds of others


def launch(
    apps: list[str],
    settings: dict[str, str],
    *,
    framework: str = "os-ken",
    listen: tuple[str, int] = ("127.0.0.1", 6653),
    inherited_listener: int | None = None,
) -> NoReturn:
    """Serve until a signal ends the process. `settings` are the app's [cellring] options."""
    # The frameworks' threads cannot be stopped, and nothing here needs saving.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    logging.getLogger("Cellring").setLevel(logging.INFO)
    if framework == "ryu":
        _prepare_ryu()
    else:
        # os-ken's many threads pass the interpreter's lock between them faster on a single core.
        os.sched_setaffinity(0, [random.choice(sorted(os.sched_getaffinity(0)))])
        # Each thread that waits for that lock wakes at this interval, and there can be thousands.
        sys.setswitchinterval(0.5)
    from cellring.controller.openflow.framework import app_manager, cfg, hub

    import_module("cellring.controller.openflow.settings")
    cfg.CONF(args=[], project="cellring", default_config_files=[], default_config_dirs=[])
    cfg.CONF.set_override("ofp_listen_host", listen[0])
    cfg.CONF.set_override("ofp_tcp_listen_port", listen[1])
    cfg.CONF.set_override("socket_timeout", SEND_TIMEOUT)
    for name, value in settings.items():
        cfg.CONF.set_override(name, value, group="cellring")

    manager = app_manager.AppManager.get_instance()
    sys.path.append(str(Path.cwd()))  # where a user's own app is likely to be
    manager.load_apps(apps)
    for app in apps:
        if app not in manager.applications_cls:
            raise InputError(f"{app} has no app for {framework}: try the other --framework")
    services = manager.instantiate_apps(**manager.create_contexts())
    # Rules are many, long-lived and free of cycles, so the collector need seldom look at them.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    if inherited_listener is not None:
        services.append(hub.spawn(_accept, socket.socket(fileno=inherited_listener)))
    hub.joinall(services)
    os._exit(1)


def _prepare_ryu() -> None:
    warnings.filterwarnings("ignore", message=r"\s*Eventlet is deprecated")
    import_module("ryu.lib.hub").patch(thread=False)
    # Ryu 4.34 imports this name, which eventlet has since dropped, and needs it only for REST.
    vars(import_module("eventlet.wsgi")).setdefault("ALREADY_HANDLED", object())


class _UnixConnection:
    """Lets the frameworks, which set TCP options on every connection, take a Unix socket."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._unread = bytearray()

    def setsockopt(self, *_: object) -> None:
        pass

    def settimeout(self, _: float) -> None:
        """A timeout costs a poll before every call, and a Unix socket needs none to see an end."""

    def recv(self, size: int) -> bytearray:
        """The frameworks ask for each header and body apart; one call fetches many."""
        if not self._unread:
            self._unread += self._connection.recv(1 << 16)
        taken = self._unread[:size]
        del self._unread[:size]
        return taken

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)


def _accept(listener: socket.socket) -> None:
    from cellring.controller.openflow.framework import connections, hub

    while True:
        connection, _ = listener.accept()
        hub.spawn(connections.datapath_connection_factory, _UnixConnection(connection), ("lab", 0))


def main() -> NoReturn:
    """How a lab starts its controller."""
    arguments = argparse.ArgumentParser()
    arguments.add_argument("--app", action="append", required=True)
    arguments.add_argument("--framework", default="os-ken")
    arguments.add_argument("--listener", type=int, help="an open Unix socket's descriptor")
    arguments.add_argument("--folder", default=".", help="where to work, and to look for apps")
    arguments.add_argument("settings", nargs="*", metavar="NAME=VALUE")
    given = arguments.parse_args()
    settings = dict(setting.split("=", 1) for setting in given.settings)
    os.chdir(given.folder)
    try:
        launch(given.app, settings, framework=given.framework, inherited_listener=given.listener)
    except (InputError, ImportError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
