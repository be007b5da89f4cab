"""What an image is: its pixels with their axes, calibration and validity."""
