"""The command line, the panel and the hosts' helper. They reach the engine only via `bridge`."""
