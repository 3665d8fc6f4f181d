"""Runs the command line as `python -m mvoc.ui`, for farm workers with no `mvoc` on their PATH."""

from mvoc.ui.cli.main import main

if __name__ == "__main__":
    main()
