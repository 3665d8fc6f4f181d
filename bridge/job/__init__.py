"""Jobs, which are checked shots that are ready to render, and the folders they render into."""
