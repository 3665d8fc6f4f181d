"""Reads the headers of images and movies, and builds a shot from separate pieces of footage."""
