"""Blender's compositor as a host, in 4.5 and later."""
