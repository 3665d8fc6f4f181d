"""Holds work to the terms that it came with. Nothing that a client says of itself is trusted."""

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.path_resolver import PathAllowlist
from mvoc.bridge.job.job import Job
from mvoc.bridge.models.locate import locate_among
from mvoc.bridge.work.kinds import FindModel, GetSystemInfo, Render, Work
from mvoc.engine.service.policy import WorkerPolicy


def confined(work: Work, policy: WorkerPolicy) -> Work:
    if policy.quick and not work.is_quick:
        raise InputError("this work is no preview, and must wait its turn among the renders.")
    if (allowlist := policy.allowlist) is None:
        return work
    match work:
        case Render():
            return work.replace(job=_with_own_model(_restricted(work.job, allowlist), policy))
        case FindModel() | GetSystemInfo():
            return work
    raise InputError(f"a shared engine does no {work.title}. Run it on your own machine.")


def _restricted(job: Job, allowlist: PathAllowlist) -> Job:
    return job.with_resolver(job.resolver.replace(allowlist=allowlist))


def _with_own_model(job: Job, policy: WorkerPolicy) -> Job:
    model = job.model and locate_among(job.model.name, policy.models)
    return job.replace(model=model)
