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
