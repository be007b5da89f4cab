"""Splitting a mask into objects: depths, their basins, and joining those again."""
