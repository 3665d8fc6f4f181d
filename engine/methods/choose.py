"""Builds the method that a job names, ended with the carry if the job has painted keys."""

from pkgutil import resolve_name

from mvoc.bridge.shot.methods import METHODS
from mvoc.engine.methods.carry.stage import Carried
from mvoc.engine.methods.method import Method, Workspace


def choose_method(workspace: Workspace) -> Method:
    job = workspace.job
    spec = METHODS[job.settings.method]
    method: Method = resolve_name(spec.implementation)(workspace)
    return Carried(method) if spec.needs_key and job.shot.keys and job.settings.carry else method
