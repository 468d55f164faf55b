import pytest

import licences
import pruning
from target import BuildError


@pytest.mark.parametrize(
    ("expression", "allowed"),
    [
        ("LGPL-3.0-only OR GPL-2.0-only", True),
        ("GPL-3.0-only WITH GCC-exception-3.1", True),
        ("MIT AND (GPL-2.0-only OR Apache-2.0)", True),
        ("GPL-3.0-only", False),
        ("(MIT OR ISC) AND GPL-2.0-or-later", False),
        ("AGPL-3.0-only", False),
        ("", False),
    ],
)
def test_only_known_licences_pass(expression, allowed):
    assert licences.is_allowed(expression) == allowed


@pytest.mark.parametrize(
    ("name", "data"),
    [("libx265-1a2b.so.215", b"code"), ("readline.cpython-311.so", b"code"), ("avcodec-63.dll", b"c license: GPL v3")],
)
def test_a_gpl_library_inside_a_wheel_stops_the_build(tmp_path, name, data):
    (tmp_path / "libavcodec.so.63").write_bytes(b"libavcodec license: LGPL version 2.1")
    licences.require_no_gpl([], tmp_path)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(BuildError, match="under the GPL"):
        licences.require_no_gpl([], tmp_path)


@pytest.mark.parametrize(
    "module", ["Charts", "DataVisualization", "Graphs", "VirtualKeyboard", "Quick3D", "HttpServer"]
)
def test_qts_gpl_only_modules_are_not_on_the_allow_list(module):
    for form in ("Qt{}.abi3.so", "Qt{}.pyd", "Qt6{}.dll", "Qt/lib/libQt6{}.so.6"):
        assert pruning.QT_FILES.fullmatch(form.format("Core"))
        assert not pruning.QT_FILES.fullmatch(form.format(module))
