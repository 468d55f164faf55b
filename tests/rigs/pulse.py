"""A private PulseAudio server: what is played into a microphone's sink comes out of that microphone."""

import os
import subprocess

from tests.helpers import wait_until


class Pulse:
    def __init__(self, folder):
        self._folder, self._server, self._modules = folder, None, {}
        self.env = {**os.environ, "PULSE_SERVER": f"unix:{folder}/socket"}

    def start(self):
        own = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"), str(self._folder))
        self._server = subprocess.Popen(
            [
                *("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no"),
                *("--high-priority=no", f"--log-target=file:{self._folder}/log"),
                *("-L", f"module-native-protocol-unix socket={self._folder}/socket auth-anonymous=1"),
                *("-L", "module-null-sink sink_name=room rate=48000 channels=1 format=s16le norewinds=1"),
                *("-L", "module-null-sink sink_name=elsewhere rate=44100 channels=2 format=float32le norewinds=1"),
            ],
            env={**self.env, **own, "DBUS_SESSION_BUS_ADDRESS": "disabled:"},
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: subprocess.run(["pactl", "info"], env=self.env, capture_output=True).returncode == 0)
        self.control("set-default-sink", "room")  # so the app's loudspeaker is heard by the room's microphone

    def stop(self):
        self._server.kill()
        self._server.wait()
        (self._folder / "socket").unlink(missing_ok=True)

    def control(self, *arguments):
        return subprocess.run(["pactl", *arguments], env=self.env, capture_output=True, text=True, check=True).stdout

    def plug(self, name, sink="room"):
        options = f"master={sink}.monitor", f"source_name={name}", f"source_properties=device.description={name}"
        self._modules[name] = self.control("load-module", "module-remap-source", *options).strip()

    def unplug(self, name):
        self.control("unload-module", self._modules.pop(name))

    def play(self, path, sink="room"):
        subprocess.run(["paplay", "--latency-msec=50", "-d", sink, str(path)], env=self.env, check=True)
