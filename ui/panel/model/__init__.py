"""All that the panel knows and does, with no Qt. It is used from one thread."""
