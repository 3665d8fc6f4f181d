"""Reads the headers of images and movies, and lines footage up into a shot."""
