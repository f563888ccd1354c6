"""Ryu or os-ken, its continuation: the one module that knows which.

Whichever one loaded the app is used, and os-ken if neither did.
"""

import sys
from importlib import import_module
from typing import Any

NAME = "ryu" if "ryu" in sys.modules else "os_ken"


def _module(path: str) -> Any:
    return import_module(f"{NAME}.{path}")


app_manager = _module("base.app_manager")
cfg = _module("cfg")
connections = _module("controller.controller")
event = _module("controller.event")
handler = _module("controller.handler")
hub = _module("lib.hub")
ofp = _module("ofproto.ofproto_v1_3")
ofp_event = _module("controller.ofp_event")
parser = _module("ofproto.ofproto_v1_3_parser")
parsers = _module("ofproto.ofproto_parser")

if NAME == "ryu":
    # Its ofctl_rest reads this of any Nicira action that it cannot print, and fails without it.
    parser.NXAction.data = b""

App: Any = app_manager.RyuApp if NAME == "ryu" else app_manager.OSKenApp
PROTOCOL = _module("ofproto.ofproto_protocol").ProtocolDesc(ofp.OFP_VERSION)
"""Stands in for a connection when a message is built for no bridge in particular."""


def is_open(datapath: Any) -> bool:
    """os-ken closes a lost connection's socket, but does not say so."""
    return bool(datapath.is_active and datapath.socket.fileno() >= 0)
