"""SLIC superpixels, their means and their adjacency."""
