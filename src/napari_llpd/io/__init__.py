"""Reading images from files, and writing labels to them."""

from .errors import AmbiguousFileError
from .files import FILENAME_PATTERNS, can_read, read_cube
from .labels.write import write_labels

__all__ = ["FILENAME_PATTERNS", "AmbiguousFileError", "can_read", "read_cube", "write_labels"]
