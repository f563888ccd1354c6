"""Fabrics whose servers are labelled by digits: `0101` in a cube, `4.3` in cells."""

import re
from abc import ABC

from cellring.topologies.model.fabric import Fabric


def dotted_numbers(label: str, count: int) -> list[int] | None:
    """The numbers in a label such as `4.3`, if it has exactly `count` of them."""
    parts = label.split(".")
    if len(parts) == count and all(re.fullmatch("[0-9]{1,20}", part) for part in parts):
        return [int(part) for part in parts]
    return None


def bits_for(count: int) -> int:
    """The width of a field that holds the numbers from 0 to `count` - 1."""
    return (count - 1).bit_length()


class BinaryFabric(Fabric, ABC):
    """Servers are the n-bit words."""

    n: int

    def label(self, server: int) -> str:
        return f"{server:0{self.n}b}"

    def labelled(self, label: str) -> int | None:
        return int(label, 2) if re.fullmatch(f"[01]{{{self.n}}}", label) else None


class DottedFabric(Fabric, ABC):
    """Servers are numbers in a mixed radix, with a digit for each level."""

    radices: list[int]
    """Lowest level first, as in `digits`."""

    def digits(self, server: int) -> list[int]:
        digits = []
        for radix in self.radices:
            server, digit = divmod(server, radix)
            digits.append(digit)
        return digits

    def label(self, server: int) -> str:
        return ".".join(map(str, reversed(self.digits(server))))

    def labelled(self, label: str) -> int | None:
        digits = dotted_numbers(label, len(self.radices))
        if digits is None:
            return None
        server = 0
        for digit, radix in zip(digits, reversed(self.radices), strict=True):
            if digit >= radix:
                return None
            server = server * radix + digit
        return server

    def address(self, server: int) -> int:
        """Each digit takes whole bits, so that every sub-cell is one prefix."""
        address = shift = 0
        for digit, radix in zip(self.digits(server), self.radices, strict=True):
            address |= digit << shift
            shift += bits_for(radix)
        return address
