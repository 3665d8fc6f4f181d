"""Scripts that make the demo footage and the shots with ground truth."""
