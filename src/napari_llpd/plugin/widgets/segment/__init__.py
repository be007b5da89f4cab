"""The Segment widget and its parts."""
