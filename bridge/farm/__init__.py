"""Render farms. Each is a thin translation of a plan, and does its own scheduling."""
