"""The scan: many kinds of honest variation, how often each breaks a model, and why."""
