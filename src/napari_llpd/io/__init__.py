"""Reading cubes from ENVI, MATLAB and NumPy files."""

from .files import FILENAME_PATTERNS, can_read, read_cube
from .variables import AmbiguousFileError

__all__ = ["FILENAME_PATTERNS", "AmbiguousFileError", "can_read", "read_cube"]
