"""Words, sentences and edits with exact offsets, and English word knowledge."""
