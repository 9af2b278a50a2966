"""Faster copies of a transformer, for a search to run on. The model itself confirms whatever they find."""
