"""The methods, which carry the look of a shot's keys to its other frames."""
