"""The public jobs, with their settings and results."""
