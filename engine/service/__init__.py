"""The engine's server: authentication, the job queue, worker processes and file transfer."""
