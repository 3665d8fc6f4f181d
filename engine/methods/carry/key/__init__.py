"""Finds what a method missed on a key, and divides it among the things that it belongs to."""
