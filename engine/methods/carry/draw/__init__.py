"""Draws the tracked parts of the keys into one frame's passes."""
