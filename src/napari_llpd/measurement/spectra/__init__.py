"""What spectra say: which material, how much of it, and its reflectance."""
