"""Runs in a worker: checks that a request is allowed, and calls the function that handles it."""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pkgutil import resolve_name

from mvoc.bridge.base.errors import MODEL_PACKAGES, InputError
from mvoc.bridge.base.validation import validating
from mvoc.bridge.models.fingerprints import fingerprint_model
from mvoc.bridge.models.locate import MODEL_NAMES, locate_offered_model
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work import kinds
from mvoc.bridge.work.kinds import FindModel, FoundModel, GetSystemInfo, Render, SystemInfo, Work
from mvoc.engine.service.policy import TooLongError, WorkerPolicy

# Each type of work has a handler, which is imported on first use because importing takes seconds.
_HANDLERS = {
    "render": "mvoc.engine.render.run:render",
    "plan": "mvoc.engine.render.run:make_plan",
    "contact_sheet": "mvoc.engine.render.contact_sheet:write_contact_sheet",
    "preview": "mvoc.engine.preview:preview",
    "matte": "mvoc.engine.matte.run:make_matte",
    "pin": "mvoc.engine.pin.run:pin_element",
    "inpaint": "mvoc.engine.key.make:make_key_picture",
    "check_key": "mvoc.engine.key.exported:check_key",
    "find_screen": "mvoc.engine.matte.run:find_screen",
    "export": "mvoc.engine.versions.export:export_comp",
    "compare": "mvoc.engine.versions.compare:draw_comparison",
    "prepare_model": "mvoc.engine.prepare_model:prepare_model",
    "score": "mvoc.engine.score:score",
}


def run_work(text: bytes, policy: WorkerPolicy, reporter: Reporter) -> Done:
    with validating("malformed work"):
        work = kinds.WORK.validate_json(text)
    work = _confined(work, policy)
    if isinstance(work, FindModel):
        model = locate_offered_model(work.name, policy.models)
        return Done.with_answer(FoundModel(model=model, fingerprints=fingerprint_model(model, {})))
    if isinstance(work, GetSystemInfo):
        return Done.with_answer(_system_info(policy))
    handler: Callable[[Work, Reporter], Done] = resolve_name(_HANDLERS[work.type])
    return handler(work, reporter)


def _confined(work: Work, policy: WorkerPolicy) -> Work:
    """Refuse or restrict work as the policy says, trusting nothing that the client claims."""
    if policy.lane != "render" and not work.is_quick:
        raise InputError("this work is no preview, and must wait its turn among the renders.")
    if policy.allowlist is None or isinstance(work, FindModel | GetSystemInfo):
        return work
    if not isinstance(work, Render):
        raise InputError(f"a shared engine does no {work.title}. Run it on your own machine.")
    if policy.lane == "preview" and work.reads_much:
        raise TooLongError
    job = work.job.with_resolver(work.job.resolver.replace(allowlist=policy.allowlist))
    model = job.model and locate_offered_model(job.model.name, policy.models)
    return work.replace(job=job.replace(model=model))


def _system_info(policy: WorkerPolicy) -> SystemInfo:
    present = []
    for name in (*MODEL_NAMES, *(folder.name for folder in policy.models)):
        with suppress(InputError):
            present.append(locate_offered_model(name, policy.models).name)
    if not all(map(find_spec, MODEL_PACKAGES)):
        return SystemInfo(torch=None, gpus=[], idle_driver=False, models=present)
    # Import this late, because torch takes seconds to load.
    from mvoc.engine.devices import TORCH_VERSION, gpu_names, has_idle_card

    gpus, is_idle = gpu_names(), has_idle_card()
    return SystemInfo(torch=TORCH_VERSION, gpus=gpus, idle_driver=is_idle, models=present)
