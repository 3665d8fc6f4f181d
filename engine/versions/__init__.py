"""Works on finished renders: exports one, or compares two."""
