"""Shares work among cores: whole frames, bands of one picture, and the calls of a search."""
