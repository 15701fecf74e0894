"""What a driver is given."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from yoke import _core, _operators
from yoke._dataset import Dataset, Rows, rows_of
from yoke._map import Mapped
from yoke._options import Options
from yoke._sources import Path, name_list

if TYPE_CHECKING:
    from yoke._writing import Outputs


@dataclasses.dataclass(frozen=True)
class FailedItem:
    """A row that a job has set aside."""

    job: str
    # Its row in the input or, in text, its byte.
    position: int
    # Empty where the input is no file.
    file: str
    # From 1, or 0 where the input has no lines.
    line: int
    # Where it is and what is wrong with it. Any traceback follows the first line.
    message: str


class Cluster:
    """All the devices of all the ranks. Use it only inside the driver."""

    def __init__(self, outputs: "Outputs", options: Options) -> None:
        self._outputs, self._options = outputs, options

    @property
    def args(self) -> list[str]:
        """The script's arguments, less yoke's own options."""
        return _core.args()

    def with_options(
        self,
        *,
        name: str | None = None,
        item_cost: Callable[[int], float] | None = None,
        max_failed_items: int | None = None,
        priority: int | None = None,
        weight: float | None = None,
        max_devices: int | None = None,
    ) -> "Cluster":
        """The same cluster, with these options for the jobs that are made through it."""
        given: dict[str, Any] = {
            "name": name,
            "item_cost": item_cost,
            "max_failed_items": max_failed_items,
            "priority": priority,
            "weight": weight,
            "max_devices": max_devices,
        }
        changes = {key: value for key, value in given.items() if value is not None}
        return Cluster(self._outputs, dataclasses.replace(self._options, **changes))

    def map(self, job: Callable[..., Any], data: Dataset, /, *args: Any) -> Dataset:
        """All that `job` returns for the batches of `data`, in input order.

        A class is made as `job(device, *args)` on each device, and the instance is called with each
        batch. A function is called as `job(batch, *args)`. Nothing runs until the result is used.
        """
        return Mapped(job, data, args, self._options)

    def aggregate(
        self, data: Dataset, /, by: str | Sequence[str] = (), **results: str | tuple[str, str]
    ) -> Dataset:
        """A row for each key, in no order, or one for all the data.

        Each result is "count", or a column and a function: `total=("price", "sum")`.
        """
        return Dataset(
            _operators.aggregate(self._rows(data), name_list(by), results, self._options)
        )

    def sort(
        self, data: Dataset, by: str | Sequence[str], descending: bool | Sequence[bool] = False
    ) -> Dataset:
        """Rows with equal keys stay in input order, and nulls come last."""
        return Dataset(_operators.sort(self._rows(data), name_list(by), descending, self._options))

    def join(
        self,
        left: Dataset,
        right: Dataset,
        on: str | Sequence[str],
        how: Literal["inner", "left"] = "inner",
    ) -> Dataset:
        """The keys, the left's other columns and the right's, in no order of rows."""
        sides = self._rows(left), self._rows(right)
        return Dataset(_operators.join(*sides, name_list(on), how, self._options))

    def cache(self, data: Dataset) -> Dataset:
        """The same rows, made or read now and kept by the ranks."""
        rows = self._rows(data)
        if isinstance(data, Mapped) and not data.is_in_files:
            return data
        return Dataset(Rows(_core.copy(rows.source, self._options), rows.schema))

    def write(self, data: Dataset, path: Path) -> None:
        """A folder gets Parquet parts, and a file the format of its extension."""
        if isinstance(data, Mapped):
            data.allow_failed_items(self._options.max_failed_items)
        elif self._options.max_failed_items:
            # The writer reads in order, and cannot set a bad row aside itself.
            data = self.cache(data)
        self._outputs.write(data, os.fsdecode(path))

    def failed_items(self) -> list[FailedItem]:
        """What the jobs that have run so far set aside, job by job and in input order."""
        return [FailedItem(*item) for item in _core.failed_items()]

    def _rows(self, data: Dataset) -> Rows:
        if isinstance(data, Mapped):
            data.allow_failed_items(self._options.max_failed_items)
        return rows_of(data)
