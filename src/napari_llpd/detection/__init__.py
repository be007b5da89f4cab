"""Finding all that is like an example."""
