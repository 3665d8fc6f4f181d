"""Estimates a look from a key."""
