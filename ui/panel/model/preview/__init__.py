"""Decides what the viewer shows, and fetches those pictures from an engine."""
