"""`natural`: what an honest person might have written instead."""
