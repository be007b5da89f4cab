"""Writing labels, with a module for each format."""
