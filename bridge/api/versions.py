"""Operations on finished renders: exporting one, and comparing two."""

from pathlib import Path
from typing import get_args

from mvoc.bridge.api.arguments import Frames, as_frames, local_engine
from mvoc.bridge.api.differences import Difference, differences
from mvoc.bridge.api.result import RenderResult
from mvoc.bridge.api.trees import TREE_FORMATS, TreeFile, tree_text
from mvoc.bridge.base.atomic import write_text
from mvoc.bridge.base.errors import InputError, explained
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import PathMap, StrPath, absolute
from mvoc.bridge.client.client import Client
from mvoc.bridge.job.outputs import next_version, user_entries
from mvoc.bridge.job.passes import output_sequence
from mvoc.bridge.protocol.progress import Listener
from mvoc.bridge.shot.footage import Movie, Sequence
from mvoc.bridge.work.compare import ComparedComp, CompareMode, DrawComparison
from mvoc.bridge.work.export import prepare_export

VersionLike = StrPath | RenderResult


@explained()
def export(
    version: VersionLike,
    to: StrPath,
    *,
    format: str | None = None,
    frames: Frames | None = None,
    path_map: PathMap = (),
    engine: Client | None = None,
    on_progress: Listener | None = None,
) -> Sequence | Movie | TreeFile:
    """Write a render's comp again into the folder or the movie `to`, or its node tree as text."""
    result, implied = _opened(version), TREE_FORMATS.get(Path(to).suffix.lower())
    if implied and format not in (None, implied):
        raise InputError(f"{to}: names a file for {implied}. Leave out --format, or rename it.")
    if (host := format or implied) and host in TREE_FORMATS.values():
        return _write_tree(tree_text(result, host, as_frames(frames), path_map), absolute(to))
    passes = {name: x for name, x in result.passes.items() if not name.startswith("split/")}
    stored = result.folder, result.report, passes
    work = prepare_export(*stored, Path(to), format, as_frames(frames), path_map)
    with local_engine(engine) as client:
        client.run(work, on_progress)
    return work.target


@explained()
def compare(
    first: VersionLike,
    second: VersionLike,
    out: StrPath | None = None,
    *,
    show: CompareMode = "difference",
    frames: Frames | None = None,
    engine: Client | None = None,
    on_progress: Listener | None = None,
) -> list[Difference]:
    """Return what differs between two renders. With `out`, draw the comparison in that folder."""
    results = _opened(first), _opened(second)
    if show not in get_args(CompareMode):
        raise InputError(f"--show {show}: choose {' or '.join(get_args(CompareMode))}.")
    if out is not None:
        work = _comparison(results, absolute(out), show, as_frames(frames))
        with local_engine(engine) as client:
            client.run(work, on_progress)
    return differences(*results)


def _write_tree(text: str, path: Path) -> TreeFile:
    if path.exists():
        raise InputError(f"{path}: exists already. Nothing was changed; give -o another name.")
    write_text(path, text)
    return TreeFile(path)


def _opened(version: VersionLike) -> RenderResult:
    return RenderResult.open(version.folder if isinstance(version, RenderResult) else version)


def _comparison(
    results: tuple[RenderResult, RenderResult],
    out: Path,
    show: CompareMode,
    asked: FrameRange | None,
) -> DrawComparison:
    shared = results[0].frames.overlap(results[1].frames)
    if shared is None or not shared.covers(asked or shared):
        held = " and ".join(str(each.frames) for each in results)
        raise InputError(f"the versions have frames {held}. Compare frames that both have.")
    if user_entries(out):
        raise InputError(f"{out}: is in use. Nothing was changed; give -o {next_version(out)}")
    first, second = (
        ComparedComp(name=x.folder.name, files=x.passes["comp"], spaces=x.report.colour)
        for x in results
    )
    ocio, view = (results[0].report.settings.get(name) for name in ("ocio", "view"))
    target = output_sequence(out, ".jpg", shared.first >= 0)
    return DrawComparison(
        comps=(first, second),
        ocio=ocio,
        view=view,
        frames=asked or shared,
        show=show,
        target=target,
    )
