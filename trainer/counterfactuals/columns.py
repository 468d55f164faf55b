"""A table's columns, between their text and the generator's numbers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import numpy as np

from capture_assistant.advice.arrays import Flags
from capture_assistant.model.backbone import Floats

MOST_CATEGORIES = 100
_MISSING = {"", "?", "-", "–", ".", "na", "n/a", "#n/a", "nan", "null", "none"}  # in a column of numbers
_MOSTLY = 0.9  # of a column's cells are numbers, for it to be one of numbers
_RESOLUTION = 1e-12  # of a number's size; a column that varies less is a long ID
_SIGNS = re.compile(r"([$€£¥]?\s?)[-+\d](?:.*\d)?(\s?[%$€£]?)")


@dataclass(frozen=True)
class Style:
    """How a column writes its numbers. A leading zero marks a code, such as 00123."""

    point: str
    grouping: str = ""
    before: str = ""  # such as a currency
    after: str = ""

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        grouped = rf"[1-9]\d{{0,2}}(?:[{self.grouping}]\d{{3}})+|" if self.grouping else ""
        whole, point = rf"(?:{grouped}0|[1-9]\d*)", re.escape(self.point)
        return re.compile(rf"[+\-−]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d{{1,2}})?", re.ASCII)

    def read(self, cell: str) -> Decimal | None:
        cell = cell.removeprefix(self.before).removesuffix(self.after)
        if not self._pattern.fullmatch(cell):
            return None
        return Decimal(cell.translate(str.maketrans(self.point + "−", ".-", self.grouping)))


_SPACES = " \u00a0\u202f'’"
_STYLES = (Style("."), Style(".", ","), Style(","), Style(",", "."), Style(".", _SPACES), Style(",", _SPACES))


@dataclass(frozen=True)
class Number:
    name: str
    style: Style
    low: float
    high: float
    decimals: int

    @property
    def step(self) -> float:
        return float(10.0**-self.decimals / (self.high - self.low))

    def encode(self, cells: Sequence[str]) -> tuple[Floats, Flags]:
        """Also which cells may change. One that holds no number stays as it is, and is read as the median."""
        values = np.array([np.nan if (value := self.style.read(cell)) is None else float(value) for cell in cells])
        known = ~np.isnan(values)
        return ((np.where(known, values, np.nanmedian(values)) - self.low) / (self.high - self.low))[:, None], known

    def decode(self, encoded: Floats) -> str:
        value = round(self.low + float(encoded[0]) * (self.high - self.low), self.decimals) + 0.0  # never −0
        return self.style.before + f"{value:.{self.decimals}f}".replace(".", self.style.point) + self.style.after

    def __str__(self) -> str:
        return f"numbers from {self.decode(np.zeros(1))} to {self.decode(np.ones(1))}"


@dataclass(frozen=True)
class Category:
    name: str
    values: tuple[str, ...]

    def encode(self, cells: Sequence[str]) -> tuple[Floats, Flags]:
        """An empty cell is none of them, and stays so."""
        chosen = np.array(cells, object)[:, None] == np.array(self.values, object)
        return chosen.astype(float), np.asarray(chosen.any(axis=1))

    def decode(self, encoded: Floats) -> str:
        return self.values[int(encoded.argmax())]

    def __str__(self) -> str:
        return f"{len(self.values)} categories"


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether some cell can only be read so. That settles what 1.234 means in the same table."""
    return any("," in cell and _STYLES[2].read(cell) and not _STYLES[1].read(cell) for cell in set(cells))


def column_of(
    name: str, cells: Sequence[str], *, is_category: bool = False, point: str = "."
) -> Number | Category | None:
    """None for one that tells a model nothing: a single value, or a name or a number for each row."""
    counts = Counter(filter(None, cells))
    given = {cell: count for cell, count in counts.items() if cell.casefold() not in _MISSING}
    style, numbers = _best_reading(given, point)
    is_all_different, has_codes = len(counts) == len(cells) >= 20, any(re.fullmatch(r"0\d+", cell) for cell in given)
    if is_category or has_codes or not numbers or sum(map(given.__getitem__, numbers)) < _MOSTLY * sum(given.values()):
        is_usable = 2 <= len(counts) <= MOST_CATEGORIES and not is_all_different
        return Category(name, tuple(sorted(counts))) if is_usable else None
    low, high = float(min(numbers.values())), float(max(numbers.values()))
    decimals = max(max(0, -int(value.normalize().as_tuple().exponent)) for value in numbers.values())
    counts_rows = is_all_different and not decimals and high - low == len(cells) - 1
    is_too_narrow = high - low <= _RESOLUTION * max(abs(low), abs(high))
    return None if counts_rows or is_too_narrow else Number(name, style, low, high, decimals)


def _best_reading(cells: Collection[str], point: str) -> tuple[Style, dict[str, Decimal]]:
    signs = Counter(match.groups() for cell in cells if (match := _SIGNS.fullmatch(cell)))
    before, after = signs.most_common(1)[0][0] if signs else ("", "")
    styles = [replace(each, before=before, after=after) for each in _STYLES]
    readings = ((each, {cell: value for cell in cells if (value := each.read(cell)) is not None}) for each in styles)
    return max(readings, key=lambda reading: (len(reading[1]), reading[0].point == point))
