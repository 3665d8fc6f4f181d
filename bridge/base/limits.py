"""Limits above which input is refused. All are well above a feature film's needs."""

MAX_FRAMES = 100_000
MAX_FRAME_NUMBER = 2**31 - 1
MAX_SIDE_PIXELS = 16_384
MAX_ELEMENTS = 64
MAX_HANDLES = 1000
MAX_KEYS = 1000
MAX_TIMELINE_BYTES = 256 * 2**20
MAX_TIMELINE_DEPTH = 200
MAX_MESSAGE_BYTES = 64 * 2**20
# This limits the JSON part of a request to the engine. A request's binary payload may be larger.
MAX_REQUEST_BYTES = 128 * 2**10
MAX_THREADS = 256
# These two limits apply to each artist on a shared engine.
MAX_WAITING_JOBS = 1000
MAX_WAITING_BYTES = 512 * 2**20
