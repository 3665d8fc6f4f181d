"""Cuts an object out of a clip: tracking, a soft edge, and clean edge colour."""
