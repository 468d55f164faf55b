"""Tables of text, read as spreadsheets save them and written so that spreadsheets run nothing in them."""

from __future__ import annotations

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from capture_assistant.errors import ProjectError, cause

_FORMULA = re.compile(r"'*[=+\-@]")
_NUMBER = re.compile(r"[+-][\d.,]*([eE][+-]?\d+)?%?")  # or a lone sign, which no spreadsheet runs either
_MOST_TITLE_ROWS = 20
_GZIP = b"\x1f\x8b"
_MOST_UNPACKED = 500_000_000  # bytes


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet counts, from 1
    cells: dict[str, str]


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: tuple[Row, ...]


def column_key(name: str) -> str:
    """So that "File Name" and "file_name" are one column."""
    return re.sub(r"[\s_\-]+", "", name).casefold()


def read_table(path: Path, required: str) -> Table:
    """Every cell stays text. The header is the first row that, with some delimiter, names the required column."""
    text = read_text(path)
    for delimiter in ",;\t|":
        try:
            lines = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            continue
        for index, line in enumerate(lines[:_MOST_TITLE_ROWS]):
            if column_key(required) in map(column_key, line):
                return _table(path, lines, index)
    raise ProjectError(f"{path} has no column called '{required}'.")


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        if data.startswith(_GZIP):
            with gzip.open(io.BytesIO(data)) as packed:
                data = packed.read(_MOST_UNPACKED + 1)
            if len(data) > _MOST_UNPACKED:
                raise ProjectError(f"{path} unpacks to more than {_MOST_UNPACKED // 10**6} MB.")
    except (OSError, EOFError, zlib.error) as error:
        raise ProjectError(f"Cannot read {path}: {cause(error)}.") from error
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if wide else ("utf-8-sig", "cp1252"):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    raise ProjectError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")


def format_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO(newline="")
    csv.writer(text).writerows(map(_as_text, row) for row in [columns, *rows])
    # Excel needs the byte-order mark to read accents; other readers are better off without it.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def _table(path: Path, lines: list[list[str]], header_index: int) -> Table:
    header = [_from_text(cell) for cell in lines[header_index]]
    columns = tuple(name for name in header if name)
    keys = [column_key(name) for name in columns]
    if twice := [name for name, key in zip(columns, keys, strict=True) if keys.count(key) > 1]:
        raise ProjectError(f"{path} has more than one column called '{twice[0]}'.")
    rows = []
    for number, line in enumerate(lines[header_index + 1 :], header_index + 2):
        cells = [_from_text(cell) for cell in line]
        if any(cells[len(header) :]):
            raise ProjectError(f"Row {number} of {path} has more cells than the header has columns.")
        if any(cells) and cells != header:
            cells += [""] * (len(header) - len(cells))
            rows.append(Row(number, {name: cell for name, cell in zip(header, cells, strict=False) if name}))
    return Table(columns, tuple(rows))


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _from_text(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
