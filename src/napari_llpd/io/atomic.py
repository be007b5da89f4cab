"""Writing files so that a failure leaves no half file, and harms no older one."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, stale: Collection[str] = ()) -> Iterator[Path]:
    """Give a path of the same name to write to. If all goes well, it takes the place of `path`.

    So does whatever is written beside it. `stale` names neighbours that go with the older file.
    """
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path.name} cannot be written: {path.parent} is not a folder.")
    with tempfile.TemporaryDirectory(prefix=_prefix(path), dir=path.parent) as folder:
        new, old = Path(folder, "new"), Path(folder, "old")
        new.mkdir()
        old.mkdir()
        yield new / path.name
        if path.is_dir() and not (new / path.name).is_dir():
            raise IsADirectoryError(f"{path} is a folder, and is not replaced by a file.")
        companions = sorted({*stale, *(part.name for part in new.iterdir())} - {path.name})
        with ExitStack() as undo:

            def move(name: str, source: Path, target: Path) -> None:
                if (source / name).exists():
                    (source / name).rename(target / name)
                    undo.callback((target / name).rename, source / name)

            for name in companions:
                move(name, path.parent, old)
                move(name, new, path.parent)
            # One rename replaces a file, but a folder must first step aside.
            if path.is_dir():
                move(path.name, path.parent, old)
            (new / path.name).replace(path)
            undo.pop_all()


def remove_partial(path: Path) -> None:
    """Clear away what a process that was killed while writing this file left behind."""
    for folder in path.parent.glob(f"{_prefix(path)}*"):
        shutil.rmtree(folder)


def _prefix(path: Path) -> str:
    return f".partial-{zlib.crc32(os.fsencode(path.name)):08x}-"
