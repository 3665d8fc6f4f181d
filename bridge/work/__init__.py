"""The kinds of work that a client can give to an engine."""
