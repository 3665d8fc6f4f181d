"""`mvoc doctor`: checks the install, the engines, the farm and each host's plugin."""

import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple, get_args

import click

from mvoc.bridge.base.errors import MODELS_REMEDY, InputError, MvocError
from mvoc.bridge.client.client import Client, private_engine
from mvoc.bridge.client.remote import chosen_address, connect, shared_engine
from mvoc.bridge.client.saved import load_saved
from mvoc.bridge.farm.farm import FARMS
from mvoc.bridge.models.locate import MODEL_NAMES
from mvoc.bridge.protocol.messages import VERSION
from mvoc.bridge.shot.settings import Device
from mvoc.bridge.work.kinds import GetSystemInfo, SystemInfo
from mvoc.ui.cli.flags.options import engine_flag
from mvoc.ui.host.install import COMMAND, is_current, read_record
from mvoc.ui.host.self_test import last_verdict
from mvoc.ui.host.specs import HOSTS

_CUDA_REMEDY = "To render by diffusion on it, install a CUDA build of torch that suits the driver."


class Finding(NamedTuple):
    text: str
    is_fault: bool = False


@click.command()
@engine_flag
@click.option(
    "--model", metavar="NAME|DIR", help="Only try this model, on a shot with known truth."
)
@click.option("--device", type=click.Choice(get_args(Device)), help="Where --model runs. [auto]")
def doctor(engine: str | None, model: str | None, device: str | None) -> None:
    """Check the install, GPU, models, engine, farm and each host's plugin."""
    if model:
        _try_model(engine, model, device)
        return
    if device:
        raise InputError("--device is only for --model.")
    checks = [_install(), _local_engine(), _shared_engine(engine), _farm(), *map(check_host, HOSTS)]
    faults = 0
    for text, is_fault in _run_checks(checks):
        click.echo(f"{'FAULT ' if is_fault else ''}{text}")
        faults += is_fault
    if faults:
        raise MvocError(f"{faults} of these checks failed.")


def _try_model(engine: str | None, model: str, device: str | None) -> None:
    # Import this late, because the other checks need neither numpy nor OpenImageIO.
    from mvoc.ui.cli.model_check import check_model

    with connect(engine) as client:
        for line in check_model(client, model, device):
            click.echo(line)


def _run_checks(checks: list[Iterator[Finding]]) -> Iterator[Finding]:
    for check in checks:
        try:
            yield from check
        except MvocError as error:
            yield Finding(str(error), is_fault=True)


def _install() -> Iterator[Finding]:
    as_a_host = [*COMMAND[:2], "-c", "import mvoc.ui.host.compose, mvoc.engine.render"]
    started = subprocess.run(as_a_host, capture_output=True, text=True, check=False)
    if started.returncode:
        reason = started.stderr.strip().rpartition("\n")[2]
        raise MvocError(f"mvoc does not load ({reason}). Install it in a virtual environment.")
    yield Finding(f"mvoc {VERSION} loads in {sys.executable}.")


def _local_engine() -> Iterator[Finding]:
    with private_engine() as client:
        client.jobs()
        yield Finding("This machine's engine starts and answers.")
        yield from _system_info(client)


def _shared_engine(named: str | None) -> Iterator[Finding]:
    if address := chosen_address(named):
        with shared_engine(address) as client:
            yield Finding(str(client))
            yield from _system_info(client)


def _system_info(client: Client) -> Iterator[Finding]:
    info = client.run(GetSystemInfo()).answer_as(SystemInfo)
    if info.torch is None:
        yield Finding(f"  torch is not installed. Everything but the models works. {MODELS_REMEDY}")
        return
    if info.idle_driver:
        yield Finding(f"  GPU: torch {info.torch} cannot use the NVIDIA card. {_CUDA_REMEDY}")
    else:
        found = ", ".join(info.gpus) or "none; fit needs none, and diffusion runs on the CPU"
        yield Finding(f"  GPU: {found} (torch {info.torch}).")
    absent = [f"; not {x} (`mvoc models --fetch {x}`)" for x in MODEL_NAMES if x not in info.models]
    yield Finding(f"  Models: {', '.join(info.models) or 'none'}{''.join(absent)}.")


def _farm() -> Iterator[Finding]:
    if options := load_saved().farm:
        yield Finding(f"The farm is {options.farm}, reached by {FARMS[options.farm].program()}.")


def check_host(host: str) -> Iterator[Finding]:
    spec, remedy = HOSTS[host], f"`mvoc install {host}`"
    roots = [root for root in spec.roots() if read_record(host, root)]
    if obstacle := spec.obstacle():
        yield Finding(obstacle)
    for root in roots:
        if is_current(host, root):
            yield Finding(f"{spec.title}: installed in {root}.")
        else:
            yield Finding(f"{spec.title}: the plugin in {root} is out of date. Run {remedy}.", True)
    if not roots:
        yield Finding(f"{spec.title}: not in your own folder; {remedy} sets it up.")
    if last := last_verdict(host):
        yield Finding(f"  {last['verdict']}", is_fault=not last["passed"])
    if roots and not (last and last["passed"]):
        yield Finding(f"  For a one-minute self-test, {spec.self_test}.")
