"""The `diffusion` method, MVOC (arXiv 2406.15829): a video model continues a key through a shot."""
