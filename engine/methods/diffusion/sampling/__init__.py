"""The steps of the `diffusion` method that are the same for every model. See docs/diffusion.md."""
