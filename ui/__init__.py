"""The command line, the panel and the plugins' helper process. All use the engine via `bridge`."""
