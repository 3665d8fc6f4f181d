"""A job, which is a checked shot that is ready to render, and the folder that it renders into."""
