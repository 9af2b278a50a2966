"""Distracting sentences, after Jia and Liang (2017): change the question, then state a false answer to it."""
