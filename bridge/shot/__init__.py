"""A shot and its settings as immutable values."""
