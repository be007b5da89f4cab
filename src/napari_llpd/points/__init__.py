"""LLPD on tables of points."""
