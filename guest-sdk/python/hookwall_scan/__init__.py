"""Reads a plugin's source for `hookwall build`, on the author's interpreter. It runs none of it."""
