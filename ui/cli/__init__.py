"""The `mvoc` command line."""
