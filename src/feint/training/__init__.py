"""The one training loop, its checkpoints, and plain training."""
