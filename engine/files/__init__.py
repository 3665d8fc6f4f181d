"""Reads footage and keys from disk, and writes passes, movies and reports."""
