"""Searches over slots, each a word with the edits that could replace it. Any of them serves any candidates."""
