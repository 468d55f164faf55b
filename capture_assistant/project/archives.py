"""Reading ZIP files that came from elsewhere, within limits."""

from __future__ import annotations

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from capture_assistant.errors import ProjectError, cause
from capture_assistant.files import PARTIAL

MOST_BYTES, MOST_FILES = 100 * 10**9, 500_000  # unpacked
_MOST_RATIO, _ALWAYS_FINE = 200, 500 * 10**6  # captures hardly pack at all
_UTF_8, _LOCKED = 0x800, 0x1  # flags of a member
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


@contextmanager
def opened(path: Path, most_bytes: int = MOST_BYTES) -> Iterator[zipfile.ZipFile]:
    """zipfile gives no member more than the size that it declares, so the sizes can be trusted as limits."""
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, ValueError, *DAMAGE) as error:
        raise ProjectError(f"Cannot read {path}: {cause(error)}.") from error
    with archive:
        members = archive.infolist()
        size = sum(each.file_size for each in members)
        if len(members) > MOST_FILES:
            raise ProjectError(f"{path} holds more than {MOST_FILES:,} files.")
        if size > most_bytes:
            raise ProjectError(f"{path} unpacks to more than {most_bytes // 10**6:,} MB.")
        if size > max(_ALWAYS_FINE, _MOST_RATIO * path.stat().st_size):
            raise ProjectError(f"{path} unpacks to more than {_MOST_RATIO} times its size; unpack it yourself.")
        if any(each.flag_bits & _LOCKED for each in members):
            raise ProjectError(f"{path} has a password; unpack it yourself.")
        # Python unpacks the rarer methods in one piece, whatever size they declare.
        if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
            raise ProjectError(f"{path} is packed by an unusual method; unpack it yourself.")
        try:
            yield archive
        except DAMAGE as error:
            raise ProjectError(f"{path} is damaged: {cause(error)}.") from error


def member(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    if name not in archive.NameToInfo:
        raise ProjectError(f"{archive.filename} is damaged, or is another kind of file: it lacks {name}.")
    if archive.getinfo(name).file_size > most_bytes:
        raise ProjectError(f"{name} in {archive.filename} is larger than {most_bytes // 10**6:,} MB.")
    with archive.open(name) as file:
        return file.read(most_bytes)


@contextmanager
def unpacked(path: Path, beside: Path | None = None) -> Iterator[Path]:
    """A temporary folder with its files. Links become plain files, and a damaged file an empty one."""
    with opened(path) as archive, tempfile.TemporaryDirectory(prefix=PARTIAL, dir=beside) as scratch:
        root = Path(scratch, path.name)
        places = {each: _place(each, path) for each in archive.infolist()}
        if sum(each.file_size for each in places) > shutil.disk_usage(scratch).free:
            raise ProjectError(f"There is not enough free space in {Path(scratch).parent} to unpack {path}.")
        root.mkdir()
        for info, place in places.items():
            try:
                if not info.filename.endswith(("/", "\\")):
                    _unpack(archive, info, root / place)
            except DAMAGE:
                (root / place).write_bytes(b"")  # it is named and skipped when its turn comes
            except OSError as error:
                raise ProjectError(f"Cannot unpack {place} from {path}: {cause(error)}.") from error
        yield root


def _unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("xb") as file, archive.open(info) as source:
        shutil.copyfileobj(source, file)


def _place(info: zipfile.ZipInfo, path: Path) -> PurePosixPath:
    name = info.filename
    if not info.flag_bits & _UTF_8:  # macOS and Linux write UTF-8 without saying so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    place = PurePosixPath(name.replace("\\", "/"))
    if place.is_absolute() or any(part.rstrip(" ") == ".." or Path(part).drive for part in place.parts):
        raise ProjectError(f"The file '{name}' in {path} would lie outside its folder.")
    return place
