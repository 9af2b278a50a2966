"""The default passage shield: a small model tags each word of a passage, and what it marks as planted is cut out."""
