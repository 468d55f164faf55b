# A PyInstaller recipe for the station as one folder, without torch or the trainer.
# Build it in an environment that has Capture Assistant installed:  pyinstaller packaging/station.spec
import capture_assistant.__main__ as entry
from capture_assistant.config import ASSETS

analysis = Analysis(
    [entry.__file__],
    datas=[(str(ASSETS), "capture_assistant/assets")],
    excludes=["torch", "trainer", "tkinter", "pillow_heif"],  # the last links x265, which is under the GPL
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="capture-assistant")
COLLECT(program, analysis.binaries, analysis.datas, name="capture-assistant")
