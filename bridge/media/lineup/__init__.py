"""Builds a shot from footage paths, and lines its layers up in time."""
