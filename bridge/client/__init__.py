"""Sends work to a private or a shared engine, and follows it."""
