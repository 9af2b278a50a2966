"""Words and edits with exact offsets, in any script."""
