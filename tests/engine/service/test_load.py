"""The load run: eight artists and a vandal at once. `-s` prints how the engine's memory grew."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support import Stage, job_for, results, wait_for

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.limits import MAX_MESSAGE_BYTES
from mvoc.bridge.client.client import Client
from mvoc.bridge.protocol import keys, messages
from mvoc.bridge.protocol.connection import Connection
from mvoc.bridge.work.kinds import Render

ARTISTS = 8
KINDS = {
    "paste": 25,
    "look": 20,
    "sent": 20,
    "preview": 15,
    "cancelled": 8,
    "outside": 8,
    "model": 4,
}
MALFORMED = [
    ([b"mvoc/0", b"{}", b""], "same release"),
    ([b"mvoc/1", b"\xff", b""], "malformed"),
    ([b"mvoc/1"], "malformed"),
    ([b"mvoc/1", b'{"type": "ping"}', b"", b""], "malformed"),
    ([b"mvoc/1", b'{"type": "exec"}', b""], "malformed"),
    ([b"mvoc/1", b'{"type": "ping"%s}' % (b', "a": 1' * 10**6), b""], "exceeds the limit"),
    ([b"mvoc/1", b"[" * 100_000, b""], "malformed"),
    ([b"mvoc/1", b'{"type": "get", "name": "../../config/engine.key", "offset": 0}', b""], "plain"),
]


def vandalise(box):
    """Send bad requests, and check that the engine refuses each and keeps running."""
    with box.client("vandal") as client:
        line = client.connection
        for parts, reason in MALFORMED:
            line._socket.send_multipart(parts)
            assert line._socket.poll(30_000)
            assert reason in line._receive().message
        news = line.ask(
            messages.Submit(title="", quick=True, payload=b"{\n\xff"), messages.JobUpdate
        )
        while not news.outcome:
            news = line.ask(messages.Follow(job=news.job), messages.JobUpdate)
        assert "malformed work" in news.outcome.message
        huge = messages.Submit(title="huge", quick=False, payload=bytes(MAX_MESSAGE_BYTES + 1))
        with pytest.raises(InputError, match="exceeds the limit"):
            line.ask(huge, messages.JobUpdate)
        # If the oversized request is sent anyway, the engine drops the connection.
        line._socket.send_multipart(messages.encode(huge))
        assert "huge" not in [each.title for each in client.jobs()]
        # The reply may arrive before the event for the reconnect, which the next request reads.
        wait_for(lambda: client.jobs() is not None and line._handshakes == 2)
    with (
        closing(Connection(line.endpoint, keys.new_secret())) as stranger,
        pytest.raises(MvocError, match="does not admit you"),
    ):
        stranger.ask(messages.Hello(), messages.Welcome)


class Studio:
    def __init__(self, folder, box, render, model):
        self.folder, self.box, self.lock = folder, box, threading.Lock()
        self.shot = Stage(folder / "show", frames=3).shot()
        look = {"look": str(render(self.shot, "approved"))}
        self.flags = {"look": look, "sent": look, "model": {"model": model}}
        self.expected = {
            kind: self.comp(render(self.shot, kind, **self.settings(kind))) for kind in KINDS
        }

    def settings(self, kind):
        return self.flags.get(kind, {"method": "paste"})

    def comp(self, out):
        return {name: digest for name, digest in results(out).items() if name.endswith(".exr")}

    def work(self, client, number, kind):
        out = self.folder / ("home" if kind in ("sent", "outside") else "show") / f"{number}"
        frames = FrameRange.parse("1002") if kind == "preview" else None
        # Make jobs one at a time, because making a job clears OpenColorIO's caches.
        with self.lock:
            order = Render(job=job_for(self.shot, out, self.settings(kind), frames))
        if kind == "outside":
            with pytest.raises(InputError, match="outside the engine's roots"):
                Client(client.connection).run(order)
        elif kind == "cancelled":
            assert client.cancel(client.start(order)).outcome.type in ("cancelled", "done")
        else:
            client.run(order)
            made = self.comp(out)
            assert made.items() <= self.expected[kind].items()
            assert len(made) == 5 * order.job.frames.count
        return kind

    def artist(self, name, jobs):
        with self.box.client(name) as client:
            return [self.work(client, number, kind) for number, kind in jobs]

    def megabytes(self):
        return [each.memory_info().rss >> 20 for each in (self.box.broker, *self.box.workers())]


def test_eight_artists_lose_no_job_while_bad_messages_are_refused(
    request, start_box, render, tiny_model, tmp_path
):
    (tmp_path / "show").mkdir()
    box = start_box(
        "--root", tmp_path / "show", "--store", tmp_path / "store", "--model", tiny_model
    )
    studio, count = Studio(tmp_path, box, render, tiny_model), request.config.getoption("jobs")
    # One of each kind goes first, so that the memory is measured with all libraries loaded.
    rest = random.Random(0).choices(list(KINDS), KINDS.values(), k=count - len(KINDS))
    jobs = list(enumerate([*KINDS, *rest]))
    ended = studio.artist("artist0", jobs[: len(KINDS)])
    before, later = studio.megabytes(), jobs[len(KINDS) :]
    with ThreadPoolExecutor(ARTISTS + 1) as pool:
        vandal = pool.submit(vandalise, box)
        shares = [
            pool.submit(studio.artist, f"artist{n}", later[n::ARTISTS]) for n in range(ARTISTS)
        ]
        ended += [kind for share in shares for kind in share.result()]
        vandal.result()
    assert Counter(ended) == Counter(kind for _, kind in jobs)
    for name, then, now in zip(
        ("broker", "renders", "previews"), before, studio.megabytes(), strict=True
    ):
        print(f"{name}: {then} MB, then {now} MB after {count} jobs: {now / then:.2f}×")
