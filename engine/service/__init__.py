"""The server around the pixels: who gets in, whose turn it is, and the files that they send."""
