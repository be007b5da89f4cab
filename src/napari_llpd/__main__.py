"""`python -m napari_llpd [FILE]`: napari with an image open and the Segment widget docked."""

import argparse
from collections.abc import Sequence
from pathlib import Path


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m napari_llpd", description="Open napari with the Segment widget."
    )
    parser.add_argument("file", nargs="?", type=Path, help="an image or cube; by default a sample")
    file = parser.parse_args(arguments).file
    if file is not None and not file.exists():
        parser.error(f"{file} does not exist")

    from .plugin.launch import launch

    try:
        launch(file)
    except (ImportError, OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
