"""Run folders: writing, resuming, summarising and comparing them."""
