"""The panel's state and operations, without Qt. Call them only from the UI thread."""
