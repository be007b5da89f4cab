"""Many files at once: the shell commands, and the batch that the Batch widget shares."""
