"""The add-on for Blender's video sequencer, 4.2 and later."""
