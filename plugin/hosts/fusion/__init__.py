"""The scripts for Fusion, on its own and as Resolve's Fusion page."""
