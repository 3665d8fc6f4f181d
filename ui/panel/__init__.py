"""The artist's window. Its widgets only draw the model and pass gestures on to it."""
