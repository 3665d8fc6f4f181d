"""The scripts for DaVinci Resolve's Workspace menu, 19.1 and later."""
