import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The public research data, which is not part of this project."""
    folder = os.environ.get("NAPARI_LLPD_DATA")
    if not folder:
        pytest.skip("NAPARI_LLPD_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def dinov2():
    """DINOv2's network with its real weights, which are downloaded the first time."""
    from napari_llpd.features.pretrained.weights import load_network

    try:
        return load_network()
    except ConnectionError as error:
        required = os.environ.get("NAPARI_LLPD_REQUIRE_WEIGHTS") == "1"
        (pytest.fail if required else pytest.skip)(str(error))
