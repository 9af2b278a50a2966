"""Examples, file readers and writers, splits and metrics."""
