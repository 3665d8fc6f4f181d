"""The messages between a client and an engine, and the encrypted connection that carries them."""
