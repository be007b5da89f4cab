"""Superpixels and pixel work on a whole image, or tile by tile on Dask."""
