"""A Debian kernel under QEMU, with two of its simulated webcams and no network. It may read our files."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.helpers import ROOT

_DRIVERS = ("virtio_pci", "9pnet_virtio", "9p", "vivid")
_START = """#!/busybox sh
/busybox mkdir -p /proc /sys /tmp
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sysfs /sys
/busybox mount -t devtmpfs devtmpfs /dev
{loads}
/busybox insmod /modules/vivid.ko n_devs=2 node_types=1,1 num_inputs=1,1 input_types=0,0
{mounts}
cd {root}
PATH=/usr/bin HOME=/tmp LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1 {command}
/busybox poweroff -f
"""


def output_of(*command, cwd=None):
    return subprocess.run(list(map(str, command)), cwd=cwd, check=True, capture_output=True, text=True).stdout


def run_in_guest(scratch, module):
    """Returns what ``python -m MODULE`` prints there. The kernel is only unpacked here, never installed."""
    package = re.search(r"Depends: (\S+)", output_of("apt-cache", "depends", "linux-image-amd64"))[1]
    output_of("apt-get", "download", package, cwd=scratch)
    output_of("dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch / "kernel")
    shares = _outermost(Path("/usr"), Path(sys.base_prefix), Path(sys.prefix), ROOT)
    _make_ramdisk(scratch, shares, f"{shlex.quote(sys.executable)} -u -m {module}")
    machine = "-accel tcg -cpu max,-avx -m 1536 -nodefaults -nic none -display none -serial stdio -no-reboot"
    command = ["qemu-system-x86_64", *machine.split(), "-append", "console=ttyS0 quiet panic=-1 mitigations=off"]
    command += ["-kernel", next(scratch.glob("kernel/boot/vmlinuz*")), "-initrd", scratch / "ramdisk.cpio"]
    for tag, folder in enumerate(shares):
        command += ["-virtfs", f"local,path={folder},mount_tag=f{tag},security_model=none,readonly=on,multidevs=remap"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900)
    shutil.rmtree(scratch / "kernel")
    return done.stdout + done.stderr


def _outermost(*folders):
    return sorted({each for each in folders if not any(other in each.parents for other in folders)})


def _make_ramdisk(scratch, shares, command):
    disk = scratch / "ramdisk"
    for folder in ("modules", "dev", *(each.relative_to("/") for each in shares)):
        (disk / folder).mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (disk / name).symlink_to(f"usr/{name}")
    shutil.copy("/bin/busybox", disk)
    modules = [Path(shutil.copy(each, disk / "modules")) for each in _modules(scratch / "kernel")]
    options = "ro,trans=virtio,cache=loose,msize=512000"
    script = _START.format(
        loads="\n".join(f"/busybox insmod /modules/{each.name}" for each in modules if each.stem != "vivid"),
        mounts="\n".join(
            f"/busybox mount -t 9p -o {options} f{n} {shlex.quote(str(at))}" for n, at in enumerate(shares)
        ),
        root=shlex.quote(str(ROOT)),
        command=command,
    )
    (disk / "init").write_text(script)
    (disk / "init").chmod(0o755)
    output_of("sh", "-c", "find . | cpio --create --format=newc > ../ramdisk.cpio", cwd=disk)


def _modules(kernel):
    """Each after those that it needs."""
    version = next(kernel.glob("lib/modules/*")).name
    output_of("/sbin/depmod", "--basedir", kernel, version)
    needs = output_of("/sbin/modprobe", "-d", kernel, "-S", version, "--show-depends", "--all", *_DRIVERS)
    return list(dict.fromkeys(re.findall(r"^insmod (\S+)", needs, re.MULTILINE)))
