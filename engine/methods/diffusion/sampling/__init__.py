"""Inversion, injection and sampling, written for any backbone."""
