"""The thesis's eight methods."""
