"""What the scripts for Resolve and for Fusion share: how they run, their windows and settings."""
