"""Plans a render and runs it: the analysis first, then the frames."""
