"""What is measured at each pixel: values, with their scaling, colour, bands and denoising."""
