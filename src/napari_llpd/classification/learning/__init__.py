"""From features and strokes to a machine that scores each class."""
