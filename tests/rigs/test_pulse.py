import tempfile
from pathlib import Path

import pytest

from tests.helpers import run
from tests.rigs.pulse import Pulse


@pytest.mark.rig
@pytest.mark.parametrize(
    "scene",
    [
        "a_clip_is_stored_whole_and_an_unplug_is_survived",
        "another_microphone_never_stands_in",
        "nor_does_the_default_for_one_that_is_not",
        "a_dead_server_is_survived",
        "a_muted_input_is_named",
        "a_voice_starts_a_recording_and_the_apps_own_sounds_do_not",
        "another_rate_format_and_channel_count",
    ],
)
def test_on_a_real_audio_server(scene):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        done = run("tests.rigs.pulse_scenes", folder, scene, env=Pulse(Path(folder)).env)
    assert done.returncode == 0, done.stderr
