"""The queue from threads that block on input to the stream's thread."""

import threading
from collections.abc import Iterator
from typing import Generic, TypeVar

from runtime.live.events import TICK_S

Item = TypeVar("Item")


class ClosableQueue(Generic[Item]):
    """A bounded queue that can be closed, and that delivers every item which it accepted."""

    def __init__(self, capacity: int) -> None:
        self.is_closed = False
        self._capacity = capacity
        self._items: list[Item] = []
        self._changed = threading.Condition()

    def put(self, item: Item) -> bool:
        """Block until `item` fits and return True, or return False if the queue is closed first."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._items) < self._capacity or self.is_closed)
            if not self.is_closed:
                self._items.append(item)
                self._changed.notify_all()
            return not self.is_closed

    def close(self) -> None:
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()

    def drain(self, stop_event: threading.Event) -> Iterator[Item | None]:
        """Yield each item, and None after TICK_S without one, until the queue is closed or `stop_event` is set."""
        is_last = False
        while not is_last:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self.is_closed, TICK_S)
                is_last = self.is_closed = self.is_closed or stop_event.is_set()
                items, self._items = self._items, []
                self._changed.notify_all()
            yield from items
            if not items:
                yield None
