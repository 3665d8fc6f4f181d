"""Reuses the results of analysis tasks from one render in the next, as their cache rules allow."""

import json

import numpy as np

from mvoc.bridge.job.job import Job
from mvoc.bridge.job.snapshot import InputSnapshot
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.methods.digest import digest
from mvoc.engine.methods.method import Analysis, AnalysisTask, Results

# An entry holds a result's arrays, and under this name its other fields as JSON.
_FIELDS = ".fields"


class TaskCache:
    def __init__(self, job: Job, inputs: InputSnapshot) -> None:
        self._cache = DiskCache()
        self._identities = {keys: inputs.footage_identity(job, keys) for keys in (False, True)}

    def result(self, task: AnalysisTask, results: Results, on_progress: OnProgress) -> Analysis:
        """Return a task's result from the cache, or else run the task."""
        if (rule := task.cached) is None:
            return task.run(results, on_progress)
        name = f"{task.name}_{digest(self._identities[rule.keys], rule.details(results))}"
        if arrays := self._cache.get(name):
            fields = json.loads(arrays.pop(_FIELDS).tobytes())
            return Analysis(arrays=arrays, **fields)
        analysis = task.run(results, on_progress)
        text = np.frombuffer(analysis.fields_json().encode(), np.uint8)
        self._cache.put(name, {**analysis.arrays, _FIELDS: text})
        return analysis
