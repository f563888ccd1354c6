"""Holds the latest news on each topic, and tells every open page what has changed."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager


class Board:
    """A page that falls behind skips to the latest, so nothing queues up for it."""

    def __init__(self) -> None:
        self._topics: dict[str, object] = {}
        self._readers: set[asyncio.Event] = set()

    @property
    def has_readers(self) -> bool:
        return bool(self._readers)

    def post(self, **topics: object) -> None:
        changed = {
            topic: news
            for topic, news in topics.items()
            if topic not in self._topics or news != self._topics[topic]
        }
        if changed:
            self._topics |= changed
            for has_news in self._readers:
                has_news.set()

    @contextmanager
    def reading(self) -> Iterator[AsyncIterator[dict[str, object]]]:
        """Every topic at first, and then each that changes."""
        has_news = asyncio.Event()
        has_news.set()
        self._readers.add(has_news)
        try:
            yield self._changes(has_news)
        finally:
            self._readers.remove(has_news)

    async def _changes(self, has_news: asyncio.Event) -> AsyncIterator[dict[str, object]]:
        told: dict[str, object] = {}
        while await has_news.wait():
            has_news.clear()
            before, told = told, dict(self._topics)
            yield {
                topic: news
                for topic, news in told.items()
                if topic not in before or news is not before[topic]
            }
