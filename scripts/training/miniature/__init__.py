"""The parts of `train_mini.py`: one way of training, and a small model of each family."""
