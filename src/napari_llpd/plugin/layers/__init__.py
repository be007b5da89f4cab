"""Reading layers as input, and showing results as layers."""
