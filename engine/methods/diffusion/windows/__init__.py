"""Cuts a shot into windows of frames, and runs the model on each."""
