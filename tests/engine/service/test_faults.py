"""The fault run: kill something at a random moment of a render, then run the command again.

`--kills 50` is the whole run. The first eight rounds paste, which is quick. Of the others, every
fifth renders by diffusion and the rest by fit.
"""

import os
import random
import shutil
import subprocess
import time
from contextlib import suppress

import psutil
from support import MVOC, Stage, alive, put_aside, results, run, wait_for

# With a shared engine, footage is uploaded and results are downloaded.
ROUNDS = [
    *(("private", victim) for victim in ("client", "broker", "worker", "all")),
    *(("shared", victim) for victim in ("client", "broker", "worker", "all")),
]


def marked(mark):
    found = psutil.process_iter(["environ"])
    return alive(each for each in found if (each.info["environ"] or {}).get("FAULT_RUN") == mark)


def kill(victim, client, head):
    """Kill the victim, if it is running. `head` is the engine's parent process."""
    with suppress(psutil.NoSuchProcess):
        family = head.children(recursive=True)
        chosen = {"client": [client], "broker": family[:1], "worker": family[1:]}
        for process in chosen.get(victim, [*family, head]):
            process.kill()


class Trial:
    def __init__(self, folder, box, flags):
        self.out, self.box = folder / "out", box
        self.command = ["render", Stage(folder, frames=12).shot(*flags), "-o", self.out]
        self.seconds = {}
        for engine in ("private", "shared"):
            start = time.monotonic()
            run(*self.command, env=self.env(engine), check=True)
            self.seconds[engine] = time.monotonic() - start
            self.unbroken = put_aside(self.out)

    def env(self, engine):
        """Return an environment with a new artist and no cache, so no round reuses earlier work."""
        name = f"artist{time.monotonic_ns()}"
        own = self.box.account(name) if engine == "shared" else os.environ
        return own | {"FAULT_RUN": str(self.out), "MVOC_CACHE_GB": "0"}

    def wait_randomly(self, engine, client, dice):
        """Wait a random time, or (two times in three) for some files, as start-up dominates."""
        if dice.random() < 1 / 3:
            time.sleep(dice.uniform(0, self.seconds[engine]))
            return
        since, wanted = time.time(), dice.randrange(len(self.unbroken) * (1 + (engine == "shared")))
        renders = (self.box.folder / "mvoc/store").glob

        def written():
            theirs = (each for each in renders("*/renders/*") if each.stat().st_ctime > since)
            return sum(len(files) for top in (self.out, *theirs) for *_, files in os.walk(top))

        wait_for(lambda: client.poll() is not None or written() > wanted, every_s=0.003)

    def broken(self, engine, victim, dice):
        """Retry until a kill interrupts the render, and return that render's environment."""
        while True:
            env = self.env(engine)
            shutil.rmtree(self.out, ignore_errors=True)
            with subprocess.Popen([MVOC, *self.command], env=env, stderr=subprocess.PIPE) as client:
                own = psutil.Process(client.pid)
                self.wait_randomly(engine, client, dice)
                head = psutil.Process(self.box.process.pid) if engine == "shared" else own
                family = [self.box.broker, *self.box.workers()]
                kill(victim, own, head)
                if engine == "shared" and victim in ("broker", "all"):
                    self.box.process.wait(20)
                    wait_for(lambda family=family: not alive(family), 10)
                    self.box.start()
                assert b"Traceback" not in client.communicate(timeout=120)[1]
            wait_for(lambda: not marked(str(self.out)), 10)
            if client.returncode:
                return env


def test_whatever_is_killed_the_resumed_render_equals_an_unbroken_one(
    request, start_box, tiny_model, tmp_path, monkeypatch
):
    monkeypatch.setenv("MVOC_CACHE_GB", "0")
    box, dice, trials = start_box("--model", tiny_model), random.Random(0), {}
    for number in range(request.config.getoption("kills")):
        flags = ("--model", tiny_model) if number % 5 == 0 else ("--method", "fit")
        flags = flags if number >= len(ROUNDS) else ("--method", "paste")
        if flags not in trials:
            trials[flags] = Trial(tmp_path / f"shot{len(trials)}", box, flags)
        trial, (engine, victim) = trials[flags], ROUNDS[number % len(ROUNDS)]
        env = trial.broken(engine, victim, dice)
        left = results(trial.out)
        print(f"{number + 1}: {victim} of a {engine} engine, {len(left)} files there")
        assert left.items() <= trial.unbroken.items(), "a file is partial"
        resumed = run(*trial.command, env=env)
        assert resumed.returncode == 0, resumed.stderr
        assert results(trial.out) == trial.unbroken
        assert [*trial.out.rglob(".draft-*"), *trial.out.glob(".mvoc-*")] == []
        assert marked(str(trial.out)) == []
