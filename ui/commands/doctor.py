"""`mvoc doctor`."""

import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

import click

from mvoc.bridge.client import private_engine
from mvoc.bridge.errors import MvocError
from mvoc.bridge.job import VERSION
from mvoc.bridge.protocol import Ping
from mvoc.ui.host.install import COMMAND, is_current, is_installed
from mvoc.ui.host.self_test import last_verdict
from mvoc.ui.host.sites import SITES


class Finding(NamedTuple):
    text: str
    is_fault: bool = False


@click.command()
def doctor() -> None:
    """Check the install, the engine and each host's plugin, and say how to run a self-test."""
    findings = [_install(), _engine(), *(each for host in SITES for each in _host(host))]
    for text, is_fault in findings:
        click.echo(f"{'FAULT ' if is_fault else ''}{text}")
    if faults := sum(finding.is_fault for finding in findings):
        raise MvocError(f"{faults} of these need putting right.")


def _install() -> Finding:
    as_a_host_does = [*COMMAND[:2], "-c", "import mvoc.ui.host.compose, mvoc.engine.render"]
    started = subprocess.run(as_a_host_does, capture_output=True, text=True, check=False)
    if started.returncode:
        reason = started.stderr.strip().rpartition("\n")[2]
        return Finding(f"mvoc does not load ({reason}). Install it in a virtual environment.", True)
    return Finding(f"mvoc {VERSION} loads in {sys.executable}.")


def _engine() -> Finding:
    try:
        with private_engine() as engine:
            engine.send(Ping())
            engine.receive()
    except MvocError as error:
        return Finding(str(error), is_fault=True)
    return Finding("The engine starts and answers.")


def _host(host: str) -> Iterator[Finding]:
    site, remedy = SITES[host], f"`mvoc install {host}`"
    roots = [root for root in site.roots() if is_installed(host, root)]
    for root in roots:
        if is_current(host, root):
            yield Finding(f"{site.title}: installed in {root}.")
        else:
            yield Finding(f"{site.title}: the plugin in {root} is out of date. Run {remedy}.", True)
    if not roots:
        yield Finding(f"{site.title}: not in your own folder; {remedy} sets it up.")
    if last := last_verdict(host):
        yield Finding(f"  {last['verdict']}", is_fault=not last["passed"])
    if roots and not (last and last["passed"]):
        yield Finding(f"  For a one-minute self-test, {site.self_test}.")
