"""Submits to Thinkbox Deadline: one CommandLine job per step, whose "frames" are task numbers."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.farm.farm import Batch, Farm, find_program, run_farm_command
from mvoc.bridge.farm.manifest import SubmissionRecord
from mvoc.bridge.job.plan import PlanStep
from mvoc.bridge.protocol.messages import Progress

# On macOS, Deadline's installer writes its folder in this file, as programs get no variable.
MAC_PATH_FILE = Path("/Users/Shared/Thinkbox/DEADLINE_PATH")
_UNFINISHED_STATES = {"Active", "Pending", "Suspended"}
# Deadline's job files have no way to escape these characters.
_UNWRITABLE = re.compile(r'[\x00-\x1f\x85\u2028\u2029<>"]')


class Deadline(Farm):
    def program(self) -> str:
        remedy = "Install Deadline's client, or set DEADLINE_PATH"
        folder = os.environ.get("DEADLINE_PATH")
        if not folder and MAC_PATH_FILE.is_file():
            folder = MAC_PATH_FILE.read_text(encoding="utf-8").strip()
        return find_program("deadlinecommand", remedy, folder)

    def files(self, batch: Batch) -> dict[str, bytes]:
        """Return the job files. `{step}` stands for each needed job's id, which `submit` writes."""
        files = {}
        for step in batch.manifest.steps:
            files[f"{step.name}.job"] = _job_info(batch, step, [f"{{{n}}}" for n in step.needs])
            files[f"{step.name}.plugin"] = _plugin_info(batch, step)
        return files

    def submit(self, batch: Batch) -> list[str]:
        ids: dict[str, str] = {}
        for step in batch.manifest.steps:
            job, plugin = (batch.folder / f"{step.name}.{kind}" for kind in ("job", "plugin"))
            job.write_bytes(_job_info(batch, step, [ids[name] for name in step.needs]))
            output = run_farm_command(self.program(), str(job), str(plugin))
            if not (found := re.search(r"^JobID=(\w+)", output, re.MULTILINE)):
                reason = " ".join(output.split())[-500:]
                raise MvocError(f"Deadline did not take {job.name} ({reason}). Submit again.")
            ids[step.name] = found[1]
        return list(ids.values())

    def is_alive(self, record: SubmissionRecord) -> bool | None:
        if not record.job_ids:
            return None
        try:
            output = run_farm_command(self.program(), "-GetJob", ",".join(record.job_ids), "true")
        except MvocError:
            return None
        states = set(re.findall(r"^(?:Job)?Status=(\w+)", output, re.MULTILINE))
        # If one job fails, the jobs that need it never start.
        return bool(states & _UNFINISHED_STATES) and "Failed" not in states

    def progress(self, event: Progress) -> str:
        return f"Progress: {round(100 * event.done)}% {event.stage}"


def _job_info(batch: Batch, step: PlanStep, needs: list[str]) -> bytes:
    options, on_gpu = batch.options, bool(batch.gpus(step))
    entries = {
        "Plugin": "CommandLine",
        "Name": f"{batch.label} {step.name}",
        "BatchName": batch.label,
        "Frames": f"0-{step.task_count - 1}",
        "ChunkSize": 1,
        "Pool": options.pool_for(on_gpu),
        # Deadline cannot ask for GPUs. Studios put their GPU machines in a group or a pool.
        "Group": "gpu" if on_gpu and not options.gpu_pool else None,
        "Priority": options.priority,
        "JobDependencies": ",".join(needs) or None,
        "OutputDirectory0": _writable(batch.on_workers(batch.manifest.job.out)),
        # Stop retrying after three failures, since by then the shot is the likely cause.
        "OverrideTaskFailureDetection": True,
        "FailureDetectionTaskErrors": 3,
    }
    return _lines(entries | options.farm_option)


def _plugin_info(batch: Batch, step: PlanStep) -> bytes:
    executable, *words = map(_writable, [*batch.command, batch.manifest_on_workers, step.name])
    quoted = " ".join(f"<QUOTE>{word}<QUOTE>" for word in words)
    entries = {"Executable": executable, "Arguments": f"{quoted} <STARTFRAME>"}
    return _lines(entries | {"ShellExecute": False, "SingleFramesOnly": True})


def _writable(text: str) -> str:
    if _UNWRITABLE.search(text):
        remedy = "Choose another path."
        raise InputError(f'{text!r}: a Deadline job cannot hold <, >, " or a line break.', remedy)
    return text


def _lines(entries: Mapping[str, object]) -> bytes:
    lines = (f"{name}={value}\n" for name, value in entries.items() if value is not None)
    # Deadline's own submitters write UTF-16.
    return "".join(lines).encode("utf-16")


FARM = Deadline()
