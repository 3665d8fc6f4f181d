"""Makes the picture from which an artist starts painting a key, for `mvoc key`."""
