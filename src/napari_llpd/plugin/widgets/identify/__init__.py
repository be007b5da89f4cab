"""The Identify and unmix widget."""
