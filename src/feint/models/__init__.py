"""What a model owes Feint, and the adapters and nets that provide it."""
