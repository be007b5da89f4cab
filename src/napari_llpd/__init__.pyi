from . import metrics as metrics
from .execution import watch as watch
from .images.cube import Cube as Cube
from .readers import AmbiguousFileError as AmbiguousFileError
from .readers import read_cube as read_cube
