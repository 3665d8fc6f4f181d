"""Draws a look on a frame: the light on each element, its shadow and its reflection."""
