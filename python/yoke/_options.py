from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """C++'s JobOptions."""

    name: str = ""
    item_cost: Callable[[int], float] | None = None
    max_failed_items: int | None = None
    priority: int | None = None
    weight: float | None = None
    max_devices: int | None = None

    def __post_init__(self) -> None:
        for name in ("max_failed_items", "max_devices"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and value >= 0):
                raise ValueError(f"{name} is a whole number, 0 or more, not {value!r}")
