"""The spectral embedding of superpixels, and the ways back to pixels."""
