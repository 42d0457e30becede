"""How jobs are handed out. The caller decides where they run."""

from collections.abc import Callable, Sequence
from typing import Any

# Calls a picklable function on each item, here or on other cores or machines, and keeps the order.
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


def map_in_turn(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [function(item) for item in items]
