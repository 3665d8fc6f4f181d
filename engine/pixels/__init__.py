"""Layers, passes and geometry as arrays in memory. Nothing here touches a file."""
