"""The areas of the window. Each has a `refresh` method that redraws it from the session."""
