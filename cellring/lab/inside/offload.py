"""Lets hosts hand over TCP in segments of up to 64 kB, while nothing depends on single frames.

A segment costs a bridge little more than a frame does. But a queue, a loss or a capture would
treat it as one frame, and it would pass any MTU. So every host goes back to ordinary frames, with
finished checksums, for as long as there is a reason to.
"""

import select
import socket
import threading
import time
from collections import defaultdict
from contextlib import suppress

from cellring.lab.inside.interface import Interface
from cellring.lab.inside.namespaces import entered
from cellring.lab.inside.network import LabNetwork
from cellring.lab.inside.packet_sockets import packet_sockets_in

RECHECK_MS = 250  # nothing announces the end of a capture
HOLD_BACK = 0.05  # seconds; most changes are cuts, and the bridges need the processors first

_LINK_CHANGES = 1  # RTMGRP_LINK


class Offload:
    def __init__(self, network: LabNetwork) -> None:
        self._network = network
        self._is_on = network.options.offload
        self._has_shaped_cables = False
        self._in_use_by_hand: set[str] = set()
        """The namespaces in which the user has done something that needs ordinary frames."""
        self._lock = threading.Lock()
        self._vswitches = {vswitch.namespace: vswitch for vswitch in network.nodes_on}
        self._interfaces: dict[str, set[str]] = defaultdict(set)
        for link in network.links:
            for end in link.ends:
                self._interfaces[end.node.namespace].add(end.name)
        if network.options.offload:
            listeners = {_link_listener(name): name for name in self._interfaces}
            threading.Thread(target=self._watch, args=[listeners], daemon=True).start()

    def allow_for_shaping(self, has_shaped_cables: bool) -> None:
        with self._lock:
            self._has_shaped_cables = has_shaped_cables
            self._switch_hosts()

    def inspect(self, namespace: str) -> None:
        """Look for a capture, a changed MTU or a new interface there, and switch hosts to suit."""
        if not self._network.options.offload:
            return
        with self._lock:
            if self._needs_frames(namespace):
                self._in_use_by_hand.add(namespace)
            else:
                self._in_use_by_hand.discard(namespace)
            self._switch_hosts()

    def _needs_frames(self, namespace: str) -> bool:
        ours, mtu = self._interfaces[namespace], self._network.options.mtu
        if any(Interface(name, namespace).mtu() not in (mtu, None) for name in ours):
            return True
        if vswitch := self._vswitches.get(namespace):
            return bool(packet_sockets_in(namespace) - vswitch.sockets().keys())
        # The userspace datapath can spoil the unfinished checksum of a packet within a tunnel.
        return bool(_interfaces_up_in(namespace) - ours - {"lo"})

    def _switch_hosts(self) -> None:
        has_reason = self._has_shaped_cables or bool(self._in_use_by_hand)
        wanted = self._network.options.offload and not has_reason
        if wanted != self._is_on:
            self._is_on = wanted
            for host in self._network.hosts:
                host.own_interface().set_offload(wanted)

    def _watch(self, listeners: dict[socket.socket, str]) -> None:
        """`tcpdump` counts as a change of link too, since it asks for promiscuous mode."""
        by_descriptor = {listener.fileno(): listener for listener in listeners}
        changes = select.poll()
        for listener in listeners:
            changes.register(listener, select.POLLIN)
        while True:
            changed = [by_descriptor[descriptor] for descriptor, _ in changes.poll(RECHECK_MS)]
            time.sleep(HOLD_BACK)
            for listener in changed:
                _discard_waiting(listener)
            with self._lock:
                suspects = self._in_use_by_hand | {listeners[each] for each in changed}
            for namespace in suspects:
                with suppress(OSError):  # someone has deleted it, which the status reports
                    self.inspect(namespace)


def _link_listener(namespace: str) -> socket.socket:
    with entered(namespace):
        listener = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
    listener.bind((0, _LINK_CHANGES))
    listener.setblocking(False)
    return listener


def _discard_waiting(listener: socket.socket) -> None:
    with suppress(OSError):  # none is left, or some overflowed
        while True:
            listener.recv(1)


def _interfaces_up_in(namespace: str) -> set[str]:
    """A kernel with tunnel modules gives every namespace some interfaces that are down."""
    with entered(namespace):
        names = [name for _, name in socket.if_nameindex()]
    return {name for name in names if Interface(name, namespace).is_up()}
