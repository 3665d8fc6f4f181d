"""Handles a request to pin an element, from reading the footage to the new placement."""

from contextlib import closing

from mvoc.bridge.base.errors import InputError, LayerId, about_layer
from mvoc.bridge.base.frames import describe_frames
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.shot.shot import Element
from mvoc.bridge.work.pin import PinElement
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.pin.curves import pinned_placement
from mvoc.engine.pin.ground import Spot, track_ground
from mvoc.engine.pixels.body import body_of, lowest_rows
from mvoc.engine.pixels.layers import Matrix
from mvoc.engine.pixels.parallel.threads import disable_ipp, share_cores


def pin_element(work: PinElement, reporter: Reporter) -> Done:
    disable_ipp()
    job, frame = work.job, work.frame
    share_cores(job.plate_header.size, job.shot.frames.count)
    element = job.shot.elements[job.shot.element_names.index(work.element)]
    with about_layer(LayerId("element", element.name)):
        foot = _foot(job, element, frame, reporter)
    moves = _ground_moves(job, element, frame, foot, reporter)
    return Done.with_answer(pinned_placement(element.placement, moves, foot, job.plate_header))


def _foot(job: Job, element: Element, frame: int, reporter: Reporter) -> Spot:
    with closing(_reader(job, [element], reporter)) as reader:
        body = body_of(reader.layers(frame), element.name)
    if body is None:
        cause = f"{element.name} cannot be pinned on frame {frame}, as it does not show there."
        raise InputError(cause, "Pin it on a frame where it stands in the picture.")
    # `body.foot` is slightly above the lowest row, where a tracking camera sees other ground.
    return body.foot[0], body.box.top + float(lowest_rows(body.matte).max())


def _ground_moves(
    job: Job, element: Element, frame: int, foot: Spot, reporter: Reporter
) -> dict[int, Matrix]:
    # Elements that are cut out of the plate move in it. The others hide nothing from the tracker.
    in_plate = [each for each in job.shot.elements if each.clip.footage == job.shot.plate.footage]
    with (
        closing(_reader(job, in_plate, reporter)) as reader,
        reporter.stage(f"pinning {element.name}") as on_progress,
    ):
        moves, lost = track_ground(reader, element.clip.frames, frame, foot, on_progress)
    if lost:
        raise InputError(
            f"{element.name} cannot be pinned, as the plate cannot be tracked on "
            f"{describe_frames(lost)}.",
            "Trim the shot to frames that show some detail and have no cut, or animate the "
            "element yourself.",
        )
    return moves


def _reader(job: Job, elements: list[Element], reporter: Reporter) -> ShotReader:
    shot = job.shot.replace(elements=tuple(elements), depth=None)
    return ShotReader(job.replace(shot=shot), reporter.notice)
