"""`mvoc jobs`: lists or cancels jobs on the shared engine and the farm."""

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
@click.option("--cancel", metavar="JOB", help="Stop JOB. Finished frames are kept.")
@click.option("--json", "as_json", is_flag=True, help="Print the jobs as JSON.")
def jobs(folders: tuple[Path, ...], engine: str | None, cancel: str | None, as_json: bool) -> None:
    """List the engine's jobs and your shots on a farm, or only the shots in FOLDER."""
    address = None if folders and not engine else chosen_address(engine)
    logs = [] if engine and address and not folders else _find_logs(folders)
    if cancel:
        click.echo(_cancel(cancel.strip(), logs, address))
        return
    lines = [log.summary() for log in logs]
    try:
        if address:
            with shared_engine(address) as client:
                lines += client.jobs()
    finally:
        # Show the farm's shots even if the engine is down.
        if as_json:
            click.echo(json.dumps([line.model_dump() for line in lines], indent=2))
        else:
            _print(lines)
    if not lines and not as_json:
        click.echo("No jobs.")


def _find_logs(folders: tuple[Path, ...]) -> list[SubmissionLog]:
    """Find the submissions up to two levels below `folders`, or recent ones if none is given."""
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(f"{missing[0]}: no such folder. Give the one that -o named.")
    patterns = (".mvoc", "*/.mvoc", "*/*/.mvoc")
    states = [x for top in folders for each in patterns for x in sorted(absolute(top).glob(each))]
    outs = [state.parent for state in states] if folders else recent_submissions()
    return [log for out in outs for log in SubmissionLog.current(out)]


def _cancel(job: str, logs: list[SubmissionLog], address: str | None) -> str:
    for record in (log.record for log in logs if log.record.id == job):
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
        rows = [head + line.title]
        if line.detail:
            rows.append(" " * len(head) + line.detail)
        for row in rows:
            click.echo("".join(filter(str.isprintable, row.replace("\n", " "))).rstrip())
