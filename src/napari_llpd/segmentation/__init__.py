"""The main job: its pipeline, its result and a folder for each method."""
