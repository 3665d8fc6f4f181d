"""Errors, stored values, paths, frame numbers and processes. All other packages build on these."""
