"""The engine as a process: whom it admits, and how it ends."""

import queue
import signal
import subprocess

import psutil
import pytest
import zmq
from support import MVOC, Stage, alive, read, report, run, wait_for

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.process import BINARY, ChildProcess
from mvoc.bridge.client.client import private_engine
from mvoc.bridge.protocol import messages
from mvoc.bridge.protocol.keys import for_zmq


@pytest.fixture
def rendering(tmp_path):
    """Start `mvoc render`, and give its command and its client, broker and worker processes."""
    shot = Stage(tmp_path, frames=150).shot("--method", "paste")
    args = ["render", shot, "-o", tmp_path / "out"]
    with subprocess.Popen([MVOC, *args], stderr=subprocess.PIPE, text=True) as client:
        wait_for((tmp_path / "out/comp/comp.1002.exr").exists)
        yield args, client, psutil.Process(client.pid).children(recursive=True)
        client.kill()


def errors(stderr):
    assert "Traceback" not in stderr
    return [line for line in stderr.splitlines() if line.startswith("Error: ")]


def test_ctrl_c_cancels_and_the_render_resumes(rendering, tmp_path):
    args, client, family = rendering
    client.send_signal(signal.SIGINT)
    (message,) = errors(client.communicate(timeout=20)[1])
    assert "cancelled" in message
    assert (client.returncode, len(family), alive(family)) == (1, 2, [])
    assert 2 <= len([read(path) for path in (tmp_path / "out/comp").iterdir()]) < 150
    assert "kept from before" in run(*args).stdout
    assert report(tmp_path / "out")["frames"] == [[1001, 1150]]


@pytest.mark.parametrize("victim", [0, 1], ids=["broker", "worker"])
def test_a_killed_engine_gives_one_message_and_leaves_nothing(victim, rendering):
    _, client, family = rendering
    family[victim].kill()
    (message,) = errors(client.communicate(timeout=20)[1])
    assert "killed" in message
    assert "resume" in message
    assert (client.returncode, alive(family)) == (1, [])


def test_the_engine_ends_when_its_client_is_killed(rendering, tmp_path):
    _, client, family = rendering
    client.kill()
    wait_for(lambda: not alive(family), timeout_s=10)
    assert not (tmp_path / "out/render.json").exists()


def test_a_frozen_engine_is_given_up_and_killed(monkeypatch):
    monkeypatch.setattr("mvoc.bridge.protocol.connection.MOST_UNANSWERED_PINGS", 1)
    monkeypatch.setattr("mvoc.bridge.base.process.ASK_TIMEOUT_S", 0.1)
    others = psutil.Process().children()
    with private_engine() as client:
        (broker,) = set(psutil.Process().children()) - set(others)
        assert client.jobs() == []
        broker.suspend()
        with pytest.raises(MvocError, match="stopped answering"):
            client.jobs()
    assert not alive([broker])


def test_a_child_that_ignores_everything_is_killed(monkeypatch):
    monkeypatch.setattr("mvoc.bridge.base.process.ASK_TIMEOUT_S", 0.1)
    lines = queue.Queue()
    deaf = (
        "import signal, time; signal.signal(15, signal.SIG_IGN); print(flush=True); time.sleep(99)"
    )
    child = ChildProcess(["-c", deaf], lines.put)
    lines.get(timeout=20)
    child.stop()
    assert child.status == -signal.SIGKILL


def test_any_bytes_cross_the_pipes_and_a_message_that_is_cut_short_is_dropped():
    echo = """if True:
        import os
        from mvoc.bridge.base.process import BINARY, ParentPipe
        parent = ParentPipe(lambda: None)
        for _ in range(3):
            parent.send_binary(parent.receive().removeprefix(BINARY))
        parent.send(BINARY + b"100")
        os._exit(0)
    """
    messages, sent = queue.Queue(), [b"", b" \n\0 \n", (BINARY + b"3\n") * 99_999]
    child = ChildProcess(["-c", echo], messages.put)
    for data in sent:
        child.send_binary(data)
    assert list(iter(lambda: messages.get(timeout=20), None)) == [BINARY + x for x in sent]
    child.stop()


def test_the_engine_listens_on_this_machine_only():
    others = psutil.Process().children()
    with private_engine():
        (broker,) = set(psutil.Process().children()) - set(others)
        sockets = broker.net_connections()
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.mark.parametrize("with_keys", [True, False])
def test_a_stranger_is_not_admitted_even_with_the_engines_key(with_keys, engine):
    with zmq.Context() as context, context.socket(zmq.DEALER) as stranger:
        stranger.linger = 0
        if with_keys:
            stranger.curve_publickey, stranger.curve_secretkey = zmq.curve_keypair()
            stranger.curve_serverkey = for_zmq(engine.connection.endpoint.public_key)
        stranger.connect(engine.connection.endpoint.address)
        stranger.send_multipart(messages.encode(messages.Ping()))
        assert not stranger.poll(1000)


@pytest.mark.parametrize(
    ("spoil", "flags", "message"),
    [
        (
            lambda shot: (shot.parent / "box0/box0.1003.exr").unlink(),
            [],
            "box0.####.exr: frame 1003 missing",
        ),
        (lambda shot: shot.unlink(), [], "no such timeline"),
        (
            lambda shot: shot.write_bytes(shot.read_bytes()[:900]),
            [],
            "shot.otio: is not a readable",
        ),
        (lambda shot: None, ["--model", "sora"], "unknown model 'sora'"),
        (lambda shot: None, ["--model", "i2vgen-xl"], "mvoc models --fetch i2vgen-xl"),
    ],
)
def test_wrong_input_gives_one_line_and_status_2(spoil, flags, message, tmp_path):
    shot = Stage(tmp_path).shot()
    spoil(shot)
    result = run("render", shot, "-o", tmp_path / "out", *flags, timeout=30)
    assert result.returncode == 2
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()
