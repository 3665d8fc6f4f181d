"""Finds and describes the models that mvoc can run. Only the engine loads their weights."""
