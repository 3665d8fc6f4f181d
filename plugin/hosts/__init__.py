"""One package for each host. Each only translates between its API and `host.py`."""
