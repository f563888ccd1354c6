"""Joins two connections, so that each carries what the other receives."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def splice(
    one: Connection, other: Connection, watch: Callable[[bytes], None] = lambda _: None
) -> None:
    """Until both have ended, or either fails. `watch` is shown all that comes from `one`."""
    try:
        with suppress(OSError):
            await asyncio.gather(_copy(one, other, watch), _copy(other, one, lambda _: None))
    finally:
        one[1].close()
        other[1].close()


async def _copy(source: Connection, target: Connection, watch: Callable[[bytes], None]) -> None:
    reader, writer = source[0], target[1]
    while data := await reader.read(1 << 16):
        writer.write(data)
        watch(data)
        await writer.drain()
    writer.write_eof()
