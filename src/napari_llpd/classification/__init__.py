"""From a few strokes to classes, in any image, and the file that keeps them."""
