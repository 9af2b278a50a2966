"""The public functions, which turn names and paths into objects."""
