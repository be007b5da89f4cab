"""What readers raise."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

Shapes = Mapping[str, tuple[int, ...]]


class AmbiguousFileError(ValueError):
    """A file holds several images, and `variable=` must say which to read.

    Attributes
    ----------
    candidates : dict
        Each image's name and its shape as it would be read, largest first.
    """

    def __init__(self, message: str, candidates: Shapes | None = None):
        super().__init__(message)
        self.candidates = dict(candidates or {})


def refuse_choice(path: Path, shapes: Shapes, variable: str | None) -> NoReturn:
    """Say that `variable` does not pick out one of a file's images."""
    if variable is not None:
        raise ValueError(
            f"variable={variable!r} is not an image in {path.name}, which has {listing(shapes)}."
        )
    raise AmbiguousFileError(
        f"{path.name} holds several images: {listing(shapes)}. "
        f"Pass variable= to choose one, such as variable={next(iter(shapes))!r}.",
        shapes,
    )


def listing(shapes: Shapes) -> str:
    return ", ".join(f"{name!r} {shape}" for name, shape in shapes.items())


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn the many errors that parsers raise on a damaged file into one ValueError."""
    try:
        yield
    except MemoryError:
        raise ValueError(f"{path.name} is corrupt, or too large for the memory.") from None
    except Exception as error:
        raise ValueError(
            f"{path.name} is truncated, corrupt or not a {path.suffix} file of numbers: "
            f"{error.__cause__ or error}"
        ) from error
