"""Reaching an engine on another machine: keys, saved addresses, and files that must travel."""
