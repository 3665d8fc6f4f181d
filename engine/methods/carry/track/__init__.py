"""Follows the elements and the painted parts of the plate from a key to the other frames."""
