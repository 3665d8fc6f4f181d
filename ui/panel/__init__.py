"""The artist's window, `mvoc panel`. `model` holds the state; the Qt code only displays it."""
