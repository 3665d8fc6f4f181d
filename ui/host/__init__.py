"""Installs the host plugins, and answers their requests from a process outside the host."""
