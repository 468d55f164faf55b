"""Every system call on a socket, by the real window and all its children."""

import re
import subprocess
import sys

import pytest

from tests.helpers import query, wait_until

pytestmark = [pytest.mark.rig, pytest.mark.skipif(sys.platform != "linux", reason="uses strace")]


def traced(log, *arguments):
    return ["strace", "-f", "--seccomp-bpf", "-e", "trace=socket,connect", "-o", log, sys.executable, *arguments]


def families_in(log):
    return set(re.findall(r"socket\((AF_\w+)", log.read_text()))


def test_the_trace_would_show_a_network_socket(tmp_path):
    subprocess.run(traced(tmp_path / "log", "-c", "import socket; socket.socket()"), check=True)
    assert "AF_INET" in families_in(tmp_path / "log")


def test_a_whole_case_makes_no_network_socket(virtual_screen, tmp_path):
    def press(*keys):
        command = ["xdotool", "search", "--onlyvisible", "--name", "Demo", "windowfocus", "--sync", "key", *keys]
        return subprocess.run([*command, "sleep", "1"], env=virtual_screen, capture_output=True).returncode == 0

    ended = "SELECT * FROM cases JOIN verdicts ON case_id = cases.id WHERE ended IS NOT NULL"
    with subprocess.Popen(traced(tmp_path / "log", "-m", "capture_assistant"), env=virtual_screen) as app:
        try:
            wait_until(lambda: press("space") and query(tmp_path / "home/Demo", ended), 120)
            press("ctrl+q")
            assert app.wait(30) == 0
        finally:
            app.kill()
    assert {"AF_UNIX"} <= families_in(tmp_path / "log") <= {"AF_UNIX", "AF_NETLINK"}  # the screen, and devices
