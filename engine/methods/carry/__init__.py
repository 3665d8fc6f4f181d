"""The carry: the stage that takes what a method missed on a key to the other frames."""
