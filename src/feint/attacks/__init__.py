"""Attacks, and the shared code that batches, counts and confirms their queries."""
