"""Holds work to the terms that it came with. Nothing that a client says of itself is trusted."""

from mvoc.bridge import models
from mvoc.bridge.errors import InputError
from mvoc.bridge.job import Job
from mvoc.bridge.places import Fence
from mvoc.bridge.work import FindModel, Render, Survey, Work
from mvoc.engine.service.terms import Terms


def confined(work: Work, terms: Terms) -> Work:
    if terms.quick and not work.is_quick:
        raise InputError("this work is no preview, and must wait its turn among the renders.")
    if (fence := terms.fence) is None:
        return work
    match work:
        case Render():
            return work.model_copy(update={"job": _with_own_model(_fenced(work.job, fence), terms)})
        case FindModel() | Survey():
            return work
    raise InputError(f"a shared engine does no {work.title}. Run it on your own machine.")


def _fenced(job: Job, fence: Fence) -> Job:
    return job.placed(job.places.model_copy(update={"fence": fence}))


def _with_own_model(job: Job, terms: Terms) -> Job:
    model = job.model and models.locate_among(job.model.name, terms.models)
    return job.model_copy(update={"model": model})
