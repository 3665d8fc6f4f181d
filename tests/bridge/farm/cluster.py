"""A real Slurm of one node, with one pretend GPU, that listens on this machine alone."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support import unavailable, wait_for

_PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch")


def _settings(folder):
    host = socket.gethostname().partition(".")[0]
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        ports = one.getsockname()[1], two.getsockname()[1]
    return {
        "ClusterName": "tests",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": ports[0],
        "SlurmdPort": ports[1],
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        # A requeued job waits until its credential has expired.
        "AuthInfo": f"socket={folder}/munge.sock,cred_expire=5",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder,
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1",
        "SlurmdParameters": "config_overrides",
        "GresTypes": "gpu",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:1",
        "PartitionName": "cpu Nodes=ALL Default=YES\nPartitionName=gpu Nodes=ALL",
    }


@contextmanager
def _daemon(*command, env):
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def cluster():
    """Start the cluster, and yield the path of its configuration."""
    if not all(map(shutil.which, _PROGRAMS)) or os.geteuid():
        unavailable("needs Slurm and MUNGE, and root to start them")
    with ExitStack() as stack:
        # A socket's path must be short, and open to all.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        folder.chmod(0o755)
        lines = (f"{name}={value}\n" for name, value in _settings(folder).items())
        (folder / "slurm.conf").write_text("".join(lines))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
        env = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}
        subprocess.run(["mungekey", "-c", "-k", folder / "key"], check=True)
        files = (f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed"))
        stack.enter_context(_daemon("munged", "-F", "-S", folder / "munge.sock", *files, env=env))
        wait_for((folder / "munge.sock").exists)
        for name in ("slurmctld", "slurmd"):
            stack.enter_context(_daemon(name, "-D", env=env))
        ask = ["sinfo", "-h", "-p", "cpu", "-o", "%T"]
        wait_for(lambda: subprocess.run(ask, env=env, capture_output=True).stdout == b"idle\n")
        stack.callback(subprocess.run, ["scancel", "--user=root"], env=env)
        yield env["SLURM_CONF"]
