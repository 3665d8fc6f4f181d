"""The training loop that train_mini.py uses, and a small model of each family."""
