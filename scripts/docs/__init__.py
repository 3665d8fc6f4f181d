"""Scripts that make the generated pages and pictures in docs/."""
