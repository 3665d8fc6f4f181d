"""The engine: a server that reads footage, runs a method on it, and writes the passes."""
