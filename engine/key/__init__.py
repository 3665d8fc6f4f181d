"""Makes the picture that an artist starts a key from."""
