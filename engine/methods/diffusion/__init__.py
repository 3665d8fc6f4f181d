"""The `diffusion` method, MVOC (arXiv 2406.15829): invert the layers, then sample from a key."""
