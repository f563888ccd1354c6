"""Runs a Ryu app in this process, on either framework. os-ken has no launcher of its own."""

import argparse
import gc
import logging
import os
import random
import runpy
import signal
import socket
import sys
import traceback
import warnings
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from cellring.errors import InputError

CELLRING_APP = "cellring.controller.openflow.app"

SEND_TIMEOUT = 120  # seconds, over TCP; a first bundle can queue behind hundreds of others


def launch(
    apps: Sequence[str],
    settings: Mapping[str, object],
    *,
    framework: str = "os-ken",
    listen: tuple[str, int] = ("127.0.0.1", 6653),
    inherited_listener: int | None = None,
    manager_arguments: Sequence[str] = (),
    user_flags: str | None = None,
) -> NoReturn:
    """Load the apps in the order of steps that `ryu-manager` takes, and serve until killed.

    Args:
        settings: The [cellring] options.
        manager_arguments: As for `ryu-manager`, such as `--observe-links`.
        user_flags: A Python file that registers more options.
    """
    # The frameworks' threads cannot be stopped, and nothing here needs saving.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    is_ours = CELLRING_APP in apps
    level = logging.WARNING if is_ours else logging.INFO
    logging.basicConfig(level=level, format="%(asctime)s %(message)s")
    logging.getLogger("Cellring").setLevel(logging.INFO)
    if framework == "ryu":
        _prepare_ryu()
    elif is_ours:
        _tune_threads()
    from cellring.controller.openflow.framework import NAME, app_manager, cfg, hub
    from cellring.controller.openflow.unix_socket import accept_bridges

    import_module("cellring.controller.openflow.settings")
    if not is_ours:  # these register options, which cannot be done once any have been parsed
        for module in ("flags", "log", "topology.switches"):
            import_module(f"{NAME}.{module}")
    if user_flags:
        runpy.run_path(user_flags)
    cfg.CONF(manager_arguments, project=NAME, default_config_files=[], default_config_dirs=[])
    cfg.CONF.set_override("ofp_listen_host", listen[0])
    cfg.CONF.set_override("ofp_tcp_listen_port", listen[1])
    cfg.CONF.set_override("socket_timeout", SEND_TIMEOUT)
    for name, value in settings.items():
        cfg.CONF.set_override(name, value, group="cellring")
    if framework == "ryu":
        cfg.CONF.set_default("wsapi_host", "127.0.0.1")
        hub.patch(thread=not is_ours)

    manager = app_manager.AppManager.get_instance()
    sys.path.append(str(Path.cwd()))  # where a user's own app is likely to be
    for app in apps:
        if Path(app).is_file():  # so that it can import its neighbours at any time
            sys.path.append(str(Path(app).absolute().parent))
    manager.load_apps(list(apps))
    contexts = {context.__module__ for context in manager.contexts_cls.values()}
    for app in apps:
        if app not in manager.applications_cls and app not in contexts:
            raise InputError(f"{app} has no class that is an app for {framework}")
    services = manager.instantiate_apps(**manager.create_contexts())
    if framework == "ryu" and (rest := import_module("ryu.app.wsgi").start_service(manager)):
        services.append(hub.spawn(rest))
    if is_ours:
        # Rules are many, long-lived and free of cycles, so the collector need seldom look at them.
        gc.freeze()
        gc.set_threshold(1_000_000)
    if inherited_listener is not None:
        services.append(hub.spawn(accept_bridges, socket.socket(fileno=inherited_listener)))
    hub.joinall(services)
    os._exit(1)


def _prepare_ryu() -> None:
    warnings.filterwarnings("ignore", message=r"\s*Eventlet is deprecated")
    import_module("ryu.lib.hub").patch(thread=False)
    # Ryu 4.34 imports this name, which eventlet has since dropped, but only for websockets.
    vars(import_module("eventlet.wsgi")).setdefault("ALREADY_HANDLED", object())
    import_module("ryu.app.wsgi")


def _tune_threads() -> None:
    # os-ken's many threads pass the interpreter's lock between them faster on a single core.
    os.sched_setaffinity(0, [random.choice(sorted(os.sched_getaffinity(0)))])
    # Each thread that waits for that lock wakes at this interval, and there can be thousands.
    sys.setswitchinterval(0.5)


def main() -> NoReturn:
    """How a lab starts its controller."""
    arguments = argparse.ArgumentParser(allow_abbrev=False)
    arguments.add_argument("--app", action="append", required=True)
    arguments.add_argument("--framework", default="os-ken")
    arguments.add_argument("--user-flags")
    arguments.add_argument("--listener", type=int, help="an open Unix socket's descriptor")
    arguments.add_argument("--folder", default=".", help="where to work, and to look for apps")
    arguments.add_argument("settings", nargs="*", metavar="NAME=VALUE")
    given, for_the_manager = arguments.parse_known_args()
    settings = dict(setting.split("=", 1) for setting in given.settings)
    os.chdir(given.folder)
    try:
        launch(
            given.app,
            settings,
            framework=given.framework,
            inherited_listener=given.listener,
            manager_arguments=for_the_manager,
            user_flags=given.user_flags,
        )
    except InputError as error:
        print(error, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    os._exit(1)  # an app's threads would keep the process alive


if __name__ == "__main__":
    main()
