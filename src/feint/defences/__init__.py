"""Methods that make a model harder to fool."""
