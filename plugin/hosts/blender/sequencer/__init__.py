"""Blender's video sequencer as a host, in 4.2 and later."""
