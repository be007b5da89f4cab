"""Hierarchical dominant sets (Torsello and Pelillo 2009) on plain arrays."""
