"""Compare our DINOv2 with that of transformers: its tokens, and the time of a forward pass.

Run as `python -m tests.benchmarks.dinov2 PYTHON`, where PYTHON is the interpreter of another
environment, which has torch and transformers. Both sides use every core, in turns.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from skimage import data, transform

from napari_llpd.features.pretrained.weights import REPOSITORY, REVISION, load_network
from tests.benchmarks.common.measuring import duration, print_table, seconds

# A 481×321 photograph, to the nearest whole cell.
SHAPE = (322, 476)
N_TURNS = 9
# Long enough for the other side's idle threads to stop spinning.
REST_SECONDS = 0.25
_PEER = f"""
import sys, time, numpy, torch, transformers
model = transformers.AutoModel.from_pretrained("{REPOSITORY}", revision="{REVISION}").eval()
means, deviations = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
for line in sys.stdin:
    picture = torch.from_numpy(numpy.load(line.strip()))
    start = time.perf_counter()
    with torch.inference_mode():
        tokens = model(((picture - means) / deviations)[None]).last_hidden_state[0, 1:]
    taken = time.perf_counter() - start
    numpy.save(line.strip(), tokens.numpy())
    print(taken, flush=True)
"""


def pattern() -> np.ndarray:
    """The input whose tokens, by transformers, are kept in the tests."""
    channel, y, x = np.indices((3, 56, 84))
    return (0.5 + 0.4 * np.sin(x / (3 + channel) + y**2 / 200)).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has torch and transformers")
    command, network = [parser.parse_args().python, "-I", "-c", _PEER], load_network()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(command, **pipes) as peer:

        def theirs(picture: np.ndarray) -> tuple[float, np.ndarray]:
            np.save(path := Path(folder) / "array.npy", picture)
            print(path, file=peer.stdin, flush=True)
            return float(peer.stdout.readline()), np.load(path)

        picture = transform.resize(data.coffee(), SHAPE).transpose(2, 0, 1).astype(np.float32, "C")
        expected, kept = theirs(picture)[1], theirs(pattern())[1][::7, ::96]
        found, turns = network(picture).reshape(expected.shape), []
        for _ in range(N_TURNS):
            time.sleep(REST_SECONDS)
            turns.append((seconds(lambda: network(picture)), theirs(picture)[0]))
    cosines = (found * expected).sum(axis=1) / np.linalg.norm([found, expected], axis=2).prod(
        axis=0
    )
    ours, other = np.median(turns, axis=0)
    row = [f"{cosines.min():.6f}", duration(ours), duration(other), f"{other / ours:.2f}"]
    print_table(["Least cosine", "Ours", "transformers", "Ratio"], [row])
    print("\nFor the tests:", kept.astype(float).round(3).tolist())


if __name__ == "__main__":
    main()
