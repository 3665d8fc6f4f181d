"""One module for each subcommand of `mvoc`."""
