"""Joins two connections, so that each carries what the other receives."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Watch = Callable[[bytes], None]


async def splice(
    one: Connection,
    other: Connection,
    from_one: Watch = lambda _: None,
    from_other: Watch = lambda _: None,
) -> None:
    """Until both have ended, or either fails. The two watchers are shown what passes."""
    try:
        with suppress(OSError):
            await asyncio.gather(_copy(one, other, from_one), _copy(other, one, from_other))
    finally:
        one[1].close()
        other[1].close()


async def _copy(source: Connection, target: Connection, watch: Watch) -> None:
    reader, writer = source[0], target[1]
    while data := await reader.read(1 << 16):
        writer.write(data)
        watch(data)
        await writer.drain()
    writer.write_eof()
