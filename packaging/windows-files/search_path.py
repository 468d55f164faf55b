"""The installer's way to add its commands to PATH, or remove them. NSIS itself would cut a long PATH short.

python search_path.py add|remove FOLDER
"""

import sys

if sys.platform == "win32":
    import winreg

    action, folder = sys.argv[1:]
    name = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
    with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, name, access=winreg.KEY_READ | winreg.KEY_WRITE) as key:
        others = [each for each in winreg.QueryValueEx(key, "Path")[0].split(";") if each.lower() != folder.lower()]
        winreg.SetValueEx(key, "Path", 0, winreg.REG_EXPAND_SZ, ";".join(others + [folder] * (action == "add")))
