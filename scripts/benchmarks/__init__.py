"""Measurements of speed, memory and quality, which print the tables in docs/."""
