"""A remote engine for tests: a real `mvoc engine` and its artists, each with separate settings."""

import os
import subprocess
from contextlib import closing, contextmanager, suppress

import psutil
from support import MVOC, wait_for

from mvoc.bridge.client.remote import RemoteClient
from mvoc.bridge.client.saved import SavedConnections, SavedEngine, parse_address
from mvoc.bridge.protocol import keys
from mvoc.bridge.protocol.connection import Connection, Endpoint


class Box:
    def __init__(self, folder, *flags):
        self.folder, self._flags, self.address = folder, flags, "127.0.0.1:0"
        self.config, self._secrets = folder / "config", {}
        folder.mkdir(parents=True, exist_ok=True)
        self.env = os.environ | {"MVOC_CONFIG": str(self.config), "XDG_CACHE_HOME": str(folder)}
        self.start()

    def start(self):
        """Start the engine. A restart uses the same port."""
        command = [MVOC, "engine", "--listen", self.address, *self._flags]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self.env)
        wait_for(lambda: "mvoc connect" in self.log or self.process.poll() is not None)
        assert "mvoc connect" in self.log, self.log
        self.address, self.key = self.log.partition("mvoc connect")[2].split()[:2]
        (self.broker,) = psutil.Process(self.process.pid).children()

    def stop(self):
        self.process.terminate()
        return self.process.wait(20)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def workers(self):
        """Leave out a child that is still a fork of the broker, which waits until it is not."""

        def is_fork(child):
            with suppress(psutil.NoSuchProcess):
                return child.cmdline() == self.broker.cmdline()

        return [child for child in self.broker.children() if not is_fork(child)]

    def secret(self, name):
        """Return an artist's secret key, and admit the artist on first use."""
        if name not in self._secrets:
            self._secrets[name] = keys.new_secret()
            keys.AdmittedArtists(self.config).admit(name, keys.public_key(self._secrets[name]))
        return self._secrets[name]

    @contextmanager
    def client(self, name="anna", **options):
        endpoint = Endpoint(parse_address(self.address), self.key)
        with closing(Connection(endpoint, self.secret(name))) as connection:
            yield RemoteClient(connection, SavedEngine(public_key=self.key, **options))

    def account(self, name="anna", **options):
        """Return the environment of an artist who has run `mvoc connect`."""
        config, address = self.folder / name, parse_address(self.address)
        config.mkdir(exist_ok=True)
        (config / keys.ARTIST_KEY).write_text(self.secret(name))
        saved = SavedConnections(
            engine=address, engines={address: SavedEngine(public_key=self.key, **options)}
        )
        (config / "connections.json").write_text(saved.model_dump_json())
        return os.environ | {"MVOC_CONFIG": str(config)}


def state_of(client, job):
    return {line.job: line.state for line in client.jobs()}.get(job)
