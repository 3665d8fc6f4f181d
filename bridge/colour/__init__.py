"""Colour spaces, views and LUTs, all through OpenColorIO."""
