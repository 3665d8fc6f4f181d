"""`mvoc jobs`."""

import json
from pathlib import Path

import click

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.client.remote import chosen_address, shared_engine
from mvoc.bridge.farm.farm import FARMS
from mvoc.bridge.farm.log import SubmissionLog, recent_submissions
from mvoc.bridge.protocol.messages import JobSummary
from mvoc.ui.cli.flags.options import engine_flag


@click.command()
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, type=Path)
@engine_flag
@click.option("--cancel", "unwanted", metavar="JOB", help="Stop it. Finished frames are kept.")
@click.option("--json", "as_json", is_flag=True, help="Print them as JSON.")
def jobs(
    folders: tuple[Path, ...], engine: str | None, unwanted: str | None, as_json: bool
) -> None:
    """List the engine's jobs and your shots on a farm; or those that render into FOLDER."""
    address = None if folders and not engine else chosen_address(engine)
    ledgers = [] if engine and address and not folders else _ledgers(folders)
    if unwanted:
        click.echo(_cancel(unwanted.strip(), ledgers, address))
        return
    lines = [_farm_line(ledger) for ledger in ledgers]
    try:
        if address:
            with shared_engine(address) as client:
                lines += client.jobs()
    # The farm's shots are worth showing even if the engine is down.
    finally:
        if as_json:
            click.echo(json.dumps([line.model_dump() for line in lines], indent=2))
        else:
            _print(lines)
    if not lines and not as_json:
        click.echo("No jobs.")


def _ledgers(folders: tuple[Path, ...]) -> list[SubmissionLog]:
    """A folder may hold a shot, several shots, or several timelines of shots."""
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(f"{missing[0]}: no such folder. Give the one that -o named.")
    below = (
        sorted(absolute(folder).glob(f"{'*/' * depth}.mvoc"))
        for folder in folders
        for depth in range(3)
    )
    outs = [ours.parent for found in below for ours in found] if folders else recent_submissions()
    return [ledger for out in outs for ledger in SubmissionLog.current(out)]


def _farm_line(ledger: SubmissionLog) -> JobSummary:
    record, (state, detail) = ledger.record, ledger.status()
    return JobSummary(
        job=record.id, owner=record.farm, title=record.title, state=state, detail=detail
    )


def _cancel(job: str, ledgers: list[SubmissionLog], address: str | None) -> str:
    for record in (ledger.record for ledger in ledgers if ledger.record.id == job):
        FARMS[record.farm].cancel(record)
        return f"Job {job} is off the farm."
    if address is None:
        raise InputError(f"there is no job {job}. `mvoc jobs` lists them.")
    with shared_engine(address) as client:
        outcome = client.cancel(job).outcome
    assert outcome
    if outcome.type != "cancelled":
        raise MvocError(f"job {job} had ended already: {outcome.type}.")
    return f"Job {job} is cancelled."


def _print(lines: list[JobSummary]) -> None:
    width = max((len(line.owner) for line in lines), default=0)
    for line in lines:
        head = f"{line.job}  {line.state:<9}  {line.owner:<{width}}  "
        rows = [f"{head}{line.title}", *[f"{'':<{len(head)}}{line.detail}"] * bool(line.detail)]
        for row in rows:
            click.echo("".join(filter(str.isprintable, row.replace("\n", " "))).rstrip())
