"""The add-on for Blender's compositor and video sequencer."""
