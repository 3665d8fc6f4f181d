"""Operations on footage that need no shot: making a matte, and scoring steadiness."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from mvoc.bridge.api.arguments import Frames, as_frames, as_overrides, local_engine
from mvoc.bridge.base.errors import explained
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import StrPath
from mvoc.bridge.client.client import Client
from mvoc.bridge.job.checks import with_studio_config
from mvoc.bridge.media.lineup.specs import FootageSpec, as_spec
from mvoc.bridge.models.locate import DEFAULT_TRACKER
from mvoc.bridge.protocol.progress import Listener
from mvoc.bridge.shot.footage import Sequence, Still
from mvoc.bridge.shot.settings import Settings, validated
from mvoc.bridge.work.matte import Prompt, TrackMatte, prepare_matte
from mvoc.bridge.work.score import prepare_score


class MatteResult(NamedTuple):
    frames: FrameRange
    # The element is the cut-out object, as premultiplied RGBA in `colour_space`.
    element: Sequence | Still
    matte: Sequence | Still
    # The review is the footage, tinted outside the matte.
    review: Sequence | Still
    colour_space: str
    # This counts the frames that came from the cache, and so did not need the model.
    reused: int


@explained()
def track_matte(
    footage: FootageSpec | StrPath,
    out: StrPath,
    prompts: Iterable[Prompt],
    *,
    frames: Frames | None = None,
    model: StrPath = DEFAULT_TRACKER,
    edge: int | None = None,
    screen: bool = False,
    engine: Client | None = None,
    on_progress: Listener | None = None,
    **settings: Any,
) -> MatteResult:
    """Track one object from clicks or a box. Only the settings ocio, view and device apply.

    With `screen`, the footage is keyed, and the tracked object only clears the rigs around it.
    """
    source, frames = as_spec(footage, FootageSpec), as_frames(frames)
    chosen = Settings(**validated(with_studio_config(as_overrides(settings))))
    request = prepare_matte(
        source, frames, list(prompts), out, os.fspath(model), chosen, edge, screen
    )
    with local_engine(engine) as client:
        done = client.run(TrackMatte(request=request), on_progress)
    probed = request.source
    files = request.element, request.matte, request.review
    return MatteResult(probed.shot.frames, *files, probed.working_space, done.reused)


def key_screen(footage: FootageSpec | StrPath, out: StrPath, **options: Any) -> MatteResult:
    """Key a green or blue screen, with no model. The options are those of `track_matte`."""
    return track_matte(footage, out, (), screen=True, **options)


@explained()
def score(
    subject: StrPath,
    *,
    frames: Frames | None = None,
    colour_space: str | None = None,
    engine: Client | None = None,
    on_progress: Listener | None = None,
) -> dict[str, Any]:
    """Measure the flicker of a comp or any footage. Return what `mvoc score --json` prints."""
    work = prepare_score(os.fspath(subject), as_frames(frames), colour_space)
    scored = work.source.shot.frames
    with local_engine(engine) as client:
        return {"frames": [scored.first, scored.last], **client.run(work, on_progress).answer}
