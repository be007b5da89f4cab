"""From any image to features: axes, valid pixels, scaling, colour, bands and smoothing."""
