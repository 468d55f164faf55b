"""The bill of materials, the licences' texts, and the check that nothing would put the product under the GPL."""

from __future__ import annotations

import json
import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from runtime import normal
from target import NAME, ROOT, TITLE, VERSION, BuildError, Target, files_in, pinned, write

_ALLOWED = re.compile(
    r"MIT(-CMU|-0)?|0BSD|BSD-[23]-Clause|Apache-2\.0( WITH LLVM-exception)?|PSF-2\.0|Python-2\.0|CNRI-Python|ISC|Zlib"
    r"|BSL-1\.0|CC0-1\.0|MPL-2\.0|blessing|bzip2-1\.0\.6|LGPL-[\d.]+-(only|or-later)"
    r"|GPL-3\.0-\S+ WITH GCC-exception-3\.1|LicenseRef-(Microsoft\S+|NVIDIA-Proprietary|Matplotlib)"
)
_NOT_WORKS = (NAME, "cuda-toolkit")  # of others: the second only names its dependencies
_SOURCES = (
    "The libraries under the LGPL are unchanged, separate files, and you may replace them. Their makers publish the "
    "source of each version that is named here. Qt and OpenCV each bring an FFmpeg that is built under the LGPL."
)
# Wheels carry libraries that their metadata does not name. FFmpeg states its licence in its own binary.
_GPL_NAMES = re.compile(r"(lib)?(x26[45]|xvid|postproc|readline|gdbm|fftw|heif|espeak|gsl)\w*([-.][\w.-]+)?", re.I)
_GPL_MARKS = (b"license: GPL", b"license: nonfree", b"videolan.org/x264", b"x265 (build")
_BINARY = re.compile(r"\.(so(\.[\d.]+)?|dll|pyd)$")


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    licence: str  # an SPDX expression
    purl: str
    texts: tuple[Path, ...]


def components_of(target: Target) -> list[Component]:
    """Before pruning, which removes conda's records."""
    wheels = (
        each for each in metadata.distributions(path=[str(target.packages)]) if each.read_text("INSTALLER") == "uv"
    )
    found = [*_from_conda(target), *(_from_wheel(each) for each in wheels if normal(each.name) not in _NOT_WORKS)]
    if target.edition == "full":
        weights = {line.split()[0]: line.split()[2] for line in pinned("backbones.txt")}
        found += [
            Component(name, sha[:12], "Apache-2.0", f"pkg:huggingface/{name}", ()) for name, sha in weights.items()
        ]
    if not any(each.name == "pyside6-essentials" for each in found):
        raise BuildError("The wheels were not recognised, so their licences cannot be checked.")
    return sorted(found, key=lambda each: each.name.lower())


def is_allowed(expression: str) -> bool:
    """Of the choices that OR offers, one is enough."""
    while inner := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(inner[0], "MIT" if is_allowed(inner[1]) else "refused")
    return any(all(map(_ALLOWED.fullmatch, choice.split(" AND "))) for choice in expression.split(" OR "))


def require_no_gpl(components: list[Component], folder: Path) -> None:
    for each in components:
        if not is_allowed(each.licence):
            raise BuildError(
                f"The licence of {each.name}, '{each.licence[:60]}', is not known to be allowed; read it, and if it is "
                "fine, name it in packaging/pins/licences.txt."
            )
    for path in (each for each in files_in(folder) if _BINARY.search(each.name) and each.stat().st_size):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if _GPL_NAMES.fullmatch(path.name) or any(data.find(mark) >= 0 for mark in _GPL_MARKS):
                raise BuildError(f"{path.relative_to(folder)} is under the GPL.")


def write_notices(target: Target, components: list[Component]) -> None:
    """A component that brings no text gets its licence's standard one."""
    parts = [f"{TITLE} {VERSION} includes the works below. {_SOURCES}"]
    for each in components:
        texts = each.texts or tuple(_standard_texts(target, each.licence))
        if not texts and each.licence != "blessing":  # SQLite is in the public domain
            raise BuildError(f"{each.name} comes without the text of its licence.")
        parts += [f"{'=' * 100}\n{each.name} {each.version}: {each.licence}"]
        parts += dict.fromkeys(path.read_text("utf-8", "replace") for path in texts)
    write(target.documents / "third-party-licences.txt", "\n\n".join(parts))
    write(target.documents / "copyright", (ROOT / "LICENSE").read_text("utf-8"))
    write(target.documents / "bom.cdx.json", json.dumps(_bill(target, components), indent=1))


def _bill(target: Target, components: list[Component]) -> dict[str, object]:
    """In CycloneDX."""
    own = {"type": "application", "name": f"{NAME}-{target.name}", "version": VERSION}
    listed = [
        {
            "type": "machine-learning-model" if "huggingface/" in each.purl else "library",
            "name": each.name,
            "version": each.version,
            "purl": each.purl,
            "licenses": [{"expression": each.licence}],
        }
        for each in components
    ]
    return {"bomFormat": "CycloneDX", "specVersion": "1.5", "metadata": {"component": own}, "components": listed}


def _from_conda(target: Target) -> Iterator[Component]:
    for path in target.runtime.glob("conda-meta/*.json"):
        record = json.loads(path.read_bytes())
        name, version = record["name"], record["version"]
        folder = Path(record["extracted_package_dir"])
        texts = [*files_in(folder / "info/licenses"), *files_in(folder / "share/licenses")]
        if "GCC-exception" in record["license"]:  # it brings only the exception
            texts += _standard_texts(target, "GPL-3.0")
        if not record["files"] or name.startswith("_"):  # it only chooses among others
            continue
        yield Component(
            name, version, record["license"], f"pkg:conda/{name}@{version}?build={record['build']}", (*texts,)
        )


def _from_wheel(wheel: metadata.Distribution) -> Component:
    name, read = normal(wheel.name), dict(line.split(maxsplit=1) for line in pinned("licences.txt"))
    stated = next((each for key in ("License-Expression", "License") for each in wheel.metadata.get_all(key, [])), "")
    named = (file for file in wheel.files or () if re.match(r"licen[cs]e|copying|notice|thirdparty", file.name, re.I))
    texts = tuple(Path(str(file.locate())) for file in named if file.suffix not in (".py", ".pyc", ".pyi"))
    return Component(name, wheel.version, read.get(name, stated), f"pkg:pypi/{name}@{wheel.version}", texts)


def _standard_texts(target: Target, expression: str) -> Iterator[Path]:
    """The LGPL 3 is a set of additions to the GPL 3, and must come with it."""
    names = [re.sub(r"-(only|or-later)$", "", each) for each in expression.split(" OR ")[0].split(" AND ")]
    for name in [*names, *["GPL-3.0"] * ("LGPL-3.0" in names)]:
        yield from target.tools.rglob(f"spdx/data/{name}.txt")
