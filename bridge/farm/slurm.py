"""Submits to Slurm: one job per step, with an array for the frames. `submit.sh` chains them."""

import shlex

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.farm.farm import Batch, Farm, find_program, run_farm_command
from mvoc.bridge.farm.manifest import SubmissionRecord
from mvoc.bridge.job.plan import PlanStep

_SUBMIT = "submit.sh"
_REMEDY = "Submit from one of the cluster's login nodes"
_FAILED_STATES = {"BOOT_FAIL", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"}
_ABORTED_STATES = _FAILED_STATES | {"CANCELLED", "DEADLINE", "TIMEOUT"}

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
        lines = "".join(_sbatch_lines(batch, step, variables) for step in steps)
        scripts = {f"{step.name}.sbatch": _script(batch, step) for step in steps}
        scripts[_SUBMIT] = f'{_OPENING}{lines}\necho "Submitted jobs$queued"\nqueued=\n'
        return {name: text.encode() for name, text in scripts.items()}

    def submit(self, batch: Batch) -> None:
        run_farm_command("sh", str(batch.folder / _SUBMIT))

    def is_alive(self, record: SubmissionRecord) -> bool | None:
        try:
            states = set(_job_states(record).values())
        except MvocError:
            return None
        # If one job aborts, the jobs that need it never start, even if it is requeued.
        return bool(states - {"COMPLETED"}) and not states & _ABORTED_STATES

    def cancel(self, record: SubmissionRecord) -> None:
        ended = _ABORTED_STATES | {"COMPLETED"}
        if live := [job for job, state in _job_states(record).items() if state not in ended]:
            run_farm_command(find_program("scancel", _REMEDY), *live)


def _job_states(record: SubmissionRecord) -> dict[str, str]:
    """Return the states of a submission's jobs by id. Match by comment, as Slurm reuses ids."""
    squeue = find_program("squeue", _REMEDY)
    listed = run_farm_command(squeue, "-h", "-a", "-r", "-t", "all", "-o", "%i %T %k")
    rows = (line.split(maxsplit=2) for line in listed.splitlines())
    return {row[0]: row[1] for row in rows if row[2:] == [_comment(record)]}


def _comment(record: SubmissionRecord) -> str:
    return f"mvoc:{record.id}"


def _script(batch: Batch, step: PlanStep) -> str:
    """Return a step's script. Keep user text out of `#SBATCH` lines, whose quoting is unusual."""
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


def _sbatch_lines(batch: Batch, step: PlanStep, variables: dict[str, str]) -> str:
    folder = batch.on_workers(batch.folder)
    name = f"{batch.label}_{step.name}"
    options = {"job-name": name, "chdir": folder, "output": _log_pattern(folder, step)}
    if pool := batch.options.pool_for(bool(batch.gpus(step))):
        options["partition"] = pool
    flags = (f"--{name}={value}" for name, value in (options | batch.options.farm_option).items())
    after = "".join(f":${variables[name]}" for name in step.needs)
    words = [shlex.quote(each) for each in flags]
    if after:
        words.append(f'--dependency="afterok{after}"')
    variable = variables[step.name]
    # With several clusters, sbatch prints "ID;CLUSTER", so the second line keeps only the id.
    return (
        f"\n{variable}=$(sbatch --parsable {' '.join(words)} {step.name}.sbatch)\n"
        f'{variable}=${{{variable}%%;*}} queued="$queued ${variable}"\n'
    )


def _log_pattern(folder: str, step: PlanStep) -> str:
    """Return the log's path as a Slurm file pattern. A pattern cannot express a backslash."""
    if "\\" in folder:
        raise InputError(f"{folder}: Slurm cannot write its logs below a backslash. Rename it.")
    return f"{folder.replace('%', '%%')}/logs/{step.name}{'.%a' if step.chunks else ''}.log"


FARM = Slurm()
