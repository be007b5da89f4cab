"""The shell's commands beside the same calls in a Python session that has made them before.

python -m tests.benchmarks.shell [help] [small] [many] [large] [memory]
"""

import compileall
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from scipy import ndimage

import napari_llpd as nl
from tests.benchmarks.common.measuring import duration, median_seconds, print_table, seconds

# The title, the number of files and their side.
FOLDERS = {
    "small": ("One file of 256²", 1, 256),
    "many": ("200 files of 256²", 200, 256),
    "large": ("One file of 4,096²", 1, 4096),
}


def blobs(side, seed):
    """A 16-bit picture of bright blobs in noise, and where they are."""
    random = np.random.default_rng(seed)
    is_bright = np.kron(random.random((side // 16,) * 2) > 0.8, np.ones((16, 16), np.float32))
    noise = 30 * random.standard_normal((side, side), np.float32)
    return (500 + 600 * ndimage.uniform_filter(is_bright, 5) + noise).astype("u2"), is_bright


def write_images(folder, count, side, n_frames=1):
    folder.mkdir()
    for number in range(count):
        frames = np.stack([blobs(side, (number, frame))[0] for frame in range(n_frames)])
        tifffile.imwrite(folder / f"{number}.tif", frames, imagej=True, metadata={"axes": "TYX"})
    return folder


def shell(*arguments):
    """Run a command, and return its peak memory in megabytes. Linux only."""
    command, peak = [sys.executable, "-m", "napari_llpd", *map(str, arguments)], 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak = int(status.split()[0]) / 1e3 if status else peak
            time.sleep(0.01)
    assert process.returncode == 0
    return peak


def in_shell(command, images):
    peak = shell(*command, images, "--out", images.with_name("out"))
    shutil.rmtree(images.with_name("out"))
    return peak


def in_python(label, images):
    tables = []
    with tempfile.TemporaryDirectory() as out:
        for path in images.iterdir():
            labels = label(cube := nl.read_cube(path))
            nl.write_labels(Path(out, path.name), labels, like=cube)
            tables.append(nl.measure(labels, cube))
        pd.concat(tables).to_csv(Path(out, "table.csv"))


def times(root, commands, parts):
    if "help" in parts:
        yield "`--help`", "", duration(median_seconds(partial(shell, "segment", "--help"))), ""
    for title, count, side in (FOLDERS[part] for part in parts if part in FOLDERS):
        images = write_images(root / title, count, side)
        for command, label in commands.items():
            ours = seconds(partial(in_shell, command, images))
            session = median_seconds(partial(in_python, label, images), 0.3)
            yield f"`{command[0]}`", title, duration(ours), duration(session)


def peaks(root, commands):
    for count, n_frames in ((30, 1), (300, 1), (1, 30), (1, 300)):
        images = write_images(root / f"{count} {n_frames}", count, 256, n_frames)
        yield count, n_frames, *(f"{in_shell(each, images):.0f} MB" for each in commands)


def main(root, parts):
    image, is_bright = blobs(256, 0)
    strokes = (is_bright.astype(int) + 1) * (np.arange(256) % 64 == 8)
    classifier = nl.Classifier().fit(image, strokes)
    classifier.save(root / "blobs.llpd")
    commands = {
        ("segment", "-n", 2): lambda cube: nl.segment(cube, 2).labels,
        ("apply", root / "blobs.llpd"): classifier.predict,
    }
    # Modules and kernels are compiled and stored, as after installing and a first run.
    compileall.compile_dir(Path(nl.__file__).parent, quiet=1)
    images = write_images(root / "first", 1, 256)
    for label in commands.values():
        in_python(label, images)
    if parts != ["memory"]:
        print_table(["Command", "Input", "Shell", "Python session"], times(root, commands, parts))
    if "memory" in parts:
        print_table(
            ["Files of 256²", "Frames in each", "`segment`", "`apply`"], peaks(root, commands)
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:] or ["help", *FOLDERS, "memory"])
