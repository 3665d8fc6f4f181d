"""`python -m mvoc.ui`, for a farm's worker that has no `mvoc` on its PATH."""

from mvoc.ui.cli.main import main

if __name__ == "__main__":
    main()
