"""The code that is particular to each family of video models."""
