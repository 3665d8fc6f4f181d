"""The open shot: its edits, their undo history, and its file."""
