"""Measures mvoc's speed and memory beside their targets."""
