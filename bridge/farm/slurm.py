"""Slurm: a job for each step, and an array for the frames. `submit.sh` chains them."""

import shlex

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.farm.farm import Batch, Farm, ask_farm, find_program
from mvoc.bridge.farm.manifest import SubmissionRecord
from mvoc.bridge.job.plan import PlanStep

_SUBMIT = "submit.sh"
_REMEDY = "Submit from one of the cluster's login nodes"
_DEAD_ENDS = {
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "TIMEOUT",
}

_OPENING = """#!/bin/sh
# Submits each step after the ones that it needs. If one is refused, the others are withdrawn.
set -e
cd "$(dirname "$0")"
mkdir -p logs
queued=
trap '[ -z "$queued" ] || scancel $queued' EXIT
"""


class Slurm(Farm):
    def program(self) -> str:
        return find_program("sbatch", _REMEDY)

    def files(self, batch: Batch) -> dict[str, bytes]:
        steps = batch.manifest.steps
        variables = {step.name: f"job{number}" for number, step in enumerate(steps)}
        lines = "".join(_submission(batch, step, variables) for step in steps)
        scripts = {f"{step.name}.sbatch": _script(batch, step) for step in steps}
        scripts[_SUBMIT] = f'{_OPENING}{lines}\necho "Submitted jobs$queued"\nqueued=\n'
        return {name: text.encode() for name, text in scripts.items()}

    def submit(self, batch: Batch) -> None:
        self.program()
        ask_farm("sh", str(batch.folder / _SUBMIT))

    def is_alive(self, record: SubmissionRecord) -> bool | None:
        try:
            states = set(_jobs(record).values())
        except MvocError:
            return None
        # What waits on a failed job waits for ever, even if that is requeued and succeeds.
        return bool(states - {"COMPLETED"}) and not states & _DEAD_ENDS

    def cancel(self, record: SubmissionRecord) -> None:
        ended = _DEAD_ENDS | {"COMPLETED"}
        if live := [job for job, state in _jobs(record).items() if state not in ended]:
            ask_farm(find_program("scancel", _REMEDY), *live)


def _jobs(record: SubmissionRecord) -> dict[str, str]:
    """States by job id. Ours are known by their comment, as ids are used again."""
    listed = ask_farm(
        find_program("squeue", _REMEDY), "-h", "-a", "-r", "-t", "all", "-o", "%i %T %k"
    )
    rows = (line.split(maxsplit=2) for line in listed.splitlines())
    return {row[0]: row[1] for row in rows if row[2:] == [_comment(record)]}


def _comment(record: SubmissionRecord) -> str:
    return f"mvoc:{record.id}"


def _script(batch: Batch, step: PlanStep) -> str:
    """Only our own words go in directives. Slurm parses those in a way of its own."""
    directives = ["--requeue", "--kill-on-invalid-dep=yes", "--open-mode=append"]
    directives.append(f"--comment={_comment(batch.manifest.record)}")
    if step.chunks:
        directives.append(f"--array=0-{step.task_count - 1}")
    if batch.gpus(step):
        directives.append(f"--gres=gpu:{batch.gpus(step)}")
    if batch.options.priority is not None:
        directives.append(f"--nice={100 - batch.options.priority}")
    task = shlex.join([*batch.command, batch.manifest_on_workers, step.name])
    index = '"$SLURM_ARRAY_TASK_ID"' if step.chunks else "0"
    lines = ["#!/bin/sh", *(f"#SBATCH {each}" for each in directives), f"exec {task} {index}"]
    return "\n".join(lines) + "\n"


def _submission(batch: Batch, step: PlanStep, variables: dict[str, str]) -> str:
    folder = batch.on_workers(batch.folder)
    options = {
        "job-name": f"{batch.label}_{step.name}",
        "chdir": folder,
        "output": _log(folder, step),
    }
    if pool := batch.options.pool_for(bool(batch.gpus(step))):
        options["partition"] = pool
    flags = (f"--{name}={value}" for name, value in (options | batch.options.farm_option).items())
    after = "".join(f":${variables[name]}" for name in step.needs)
    words = [*map(shlex.quote, flags), *[f'--dependency="afterok{after}"'] * bool(after)]
    own = variables[step.name]
    # On a federation, the id comes with the cluster's name after a semicolon.
    return (
        f"\n{own}=$(sbatch --parsable {' '.join(words)} {step.name}.sbatch)\n"
        f'{own}=${{{own}%%;*}} queued="$queued ${own}"\n'
    )


def _log(folder: str, step: PlanStep) -> str:
    """Slurm reads all of its path as a pattern, in which nothing stands for a backslash."""
    if "\\" in folder:
        raise InputError(f"{folder}: Slurm cannot write its logs below a backslash. Rename it.")
    return f"{folder.replace('%', '%%')}/logs/{step.name}{'.%a' * bool(step.chunks)}.log"


FARM = Slurm()
