"""Carries a user's own Python value, such as a `Fabric`, to another of that user's processes."""

import pickle
import sys
from pathlib import Path
from typing import Any

from cellring.errors import InputError


def pack(value: object) -> bytes:
    """Functions and classes from the user's script travel whole, and others by module name."""
    import cloudpickle  # only those who start a lab need to load it

    path = [str(Path(folder).absolute()) for folder in sys.path]
    try:
        return pickle.dumps((path, cloudpickle.dumps(value)))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"a {type(value).__name__} cannot be passed to a lab: {error}") from None


def unpack(parcel: bytes) -> Any:
    """Only for what `pack` made in a process of this same user."""
    senders_path, pickled = pickle.loads(parcel)
    own_path = sys.path[:]
    sys.path += senders_path  # the user's own modules are found where the sender found them
    try:
        return pickle.loads(pickled)
    finally:
        sys.path[:] = own_path
