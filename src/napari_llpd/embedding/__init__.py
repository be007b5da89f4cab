"""The spectral embedding of superpixels, and how it reaches the pixels."""
