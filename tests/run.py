"""Install the project into .venv and run its tests, the real-viewer ones included.

Needs only Python. On a Debian without a display it also installs Xvfb and Qt's libraries.
Arguments are passed on to pytest.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
DEBIAN_PACKAGES = """
    xvfb xauth libgl1 libegl1 libgl1-mesa-dri libglx-mesa0 libglib2.0-0 libdbus-1-3 libfontconfig1
    libxkbcommon-x11-0 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1
    libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xfixes0
"""


def run(*command):
    if status := subprocess.call(command, cwd=ROOT):
        sys.exit(status)


def install_virtual_display():
    packages = DEBIAN_PACKAGES.split()
    if subprocess.run(["dpkg", "-s", *packages], capture_output=True).returncode:
        as_root = [] if os.geteuid() == 0 else ["sudo"]
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]
        run(*apt, "update")
        run(*apt, "install", "-y", *packages)


if __name__ == "__main__":
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[qt,test]")
    display = []
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        if shutil.which("apt-get"):
            install_virtual_display()
        display = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"]
    run(*display, PYTHON, "-m", "pytest", *sys.argv[1:])
