"""The "regions" method: connected things in a picture."""
