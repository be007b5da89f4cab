"""Finding, downloading and checking DINOv2's weights."""

import hashlib
from concurrent.futures import Future, wait
from functools import lru_cache
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

from ...runtime import checkpoint
from .network import Network

REPOSITORY, FILE_NAME = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
N_BYTES = 88_249_960
ADDRESS = f"https://huggingface.co/{REPOSITORY}"
CREDIT = "DINOv2 is by Oquab et al., Meta AI, under the Apache License 2.0."

# Tiles that start together would each load the weights.
_loading = Lock()


def load_network(folder: str | None = None) -> Network:
    """The network, from `folder` or else the Hugging Face cache, which a download fills once."""
    path = weights_file(folder)
    with _loading:
        return _checked_network(path, path.stat().st_mtime_ns)


def weights_file(folder: str | None = None) -> Path:
    """The file of weights. Without a folder, it is downloaded unless it has been before."""
    if folder is None:
        return downloaded_file() or _download()
    path = Path(folder).expanduser() / FILE_NAME
    if not path.is_file():
        raise FileNotFoundError(
            f"weights_folder must be a folder that holds {FILE_NAME} from {ADDRESS}; "
            f"there is no {path}"
        )
    return path


def downloaded_file() -> Path | None:
    """The weights in the Hugging Face cache, if they are there. This never goes online."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(REPOSITORY, FILE_NAME, revision=REVISION)
    return Path(found) if isinstance(found, str) else None


@lru_cache(maxsize=1)
def _checked_network(path: Path, modified: int) -> Network:
    from safetensors.numpy import load

    checkpoint("Loading DINOv2")
    content = path.read_bytes() if path.stat().st_size == N_BYTES else b""
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise ValueError(
            f"{path.resolve()} is damaged, or is not the weights of {REPOSITORY}: its SHA-256 "
            f"should be {SHA256}. Delete it, and download it again"
        )
    return Network(load(content))


def _download() -> Path:
    """Download on a thread of its own, so that Cancel acts even while the connection hangs."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    outcome: Future[str] = Future()
    abandoned, n_bytes = Event(), 0

    class Bar(tqdm):
        def update(self, n: Any = 1) -> Any:
            nonlocal n_bytes
            if abandoned.is_set():
                raise InterruptedError("the download was cancelled")
            n_bytes += n or 0
            return super().update(n)

    def fetch() -> None:
        try:
            found = hf_hub_download(REPOSITORY, FILE_NAME, revision=REVISION, tqdm_class=Bar)
            outcome.set_result(found)
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=fetch, name="napari-llpd download", daemon=True).start()
    try:
        while not outcome.done():
            share = min(n_bytes / N_BYTES, 1)
            checkpoint(f"Downloading DINOv2: {n_bytes // 10**6} of {N_BYTES // 10**6} MB", share)
            wait([outcome], timeout=0.2)
    finally:
        abandoned.set()
    if error := outcome.exception():
        raise ConnectionError(
            f"DINOv2's weights could not be downloaded. To work offline, get {FILE_NAME} from "
            f"{ADDRESS} on another computer, and give its folder as weights_folder (in a widget, "
            f"'Weights folder'). The cause was: {error}"
        ) from error
    return Path(outcome.result())
