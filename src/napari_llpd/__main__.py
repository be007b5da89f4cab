"""`python -m napari_llpd [FILES...]`: napari with images open and the Segment widget docked."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if len(arguments) > 1 and arguments[0] in ("segment", "apply"):
        from .cli.main import main as run_command

        sys.exit(run_command(arguments))
    parser = argparse.ArgumentParser(
        prog="python -m napari_llpd",
        description="Open napari with the Segment widget.",
        epilog="For many files, see napari-llpd --help.",
    )
    parser.add_argument("files", nargs="*", type=Path, help="images or cubes; by default a sample")
    files = parser.parse_args(arguments).files
    for file in files:
        if not file.exists():
            parser.error(f"{file} does not exist")

    from .plugin.launch import launch

    try:
        launch(files)
    except (ImportError, OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
