"""One package per host, which adapts that host's API to the interface in `plugin/host.py`."""
