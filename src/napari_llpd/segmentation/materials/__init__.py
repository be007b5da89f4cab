"""The "materials" method: one label for all that looks alike."""
