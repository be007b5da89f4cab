"""A reader for each format. Each returns a `Stored` image, and reads few pixels or none."""
