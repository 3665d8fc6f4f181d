"""Training for the miniature models, and untrained models for tests and benchmarks."""
