"""Lists the settings, keys and layers in which two finished renders differ."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mvoc.bridge.api.result import RenderResult
from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.job.snapshot import SNAPSHOT_FILE, InputSnapshot
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import Clip, HoldoutClip, Shot
from mvoc.bridge.timeline.read import read_timeline

_NONE = "none"


class Difference(NamedTuple):
    """One thing in which two versions differ, such as `key 1010`, with its text in each."""

    subject: str
    first: str
    second: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.first} → {self.second}"


class _Fact(NamedTuple):
    text: str
    # This is a digest of what the text leaves out, such as a file's contents, if that is known.
    contents: str = ""


def differences(first: RenderResult, second: RenderResult) -> list[Difference]:
    ours, theirs, found = dict(_facts(first)), dict(_facts(second)), []
    for subject in ours | theirs:
        one, other = (facts.get(subject, _Fact(_NONE)) for facts in (ours, theirs))
        if one.text != other.text:
            found.append(Difference(subject, one.text, other.text))
        elif one.contents and other.contents and one.contents != other.contents:
            found.append(Difference(subject, one.text, f"{other.text}, changed"))
    return found


def _facts(result: RenderResult) -> Iterator[tuple[str, _Fact]]:
    report = result.report
    yield "mvoc", _Fact(report.versions.get("mvoc", ""))
    yield "frames", _Fact(", ".join(f"{first}-{last}" for first, last in report.frames))
    if report.patch:
        yield "patch", _Fact(f"{report.patch.frames} over {report.patch.earlier.name}")
    for name, value in (Settings().model_dump() | report.settings).items():
        if isinstance(value, dict):
            yield from ((f"{name} {entry}", _Fact(_text(x))) for entry, x in value.items())
        else:
            yield name, _Fact(_text(value))
    # A timeline that needed flags to be read gives no layers, and the settings are still listed.
    with suppress(InputError):
        shot = read_timeline(result.folder / "shot.otio").cut(report.shot).shot
        yield from _layer_facts(shot, _digests(result.folder))


def _layer_facts(shot: Shot, digests: dict[Path, str]) -> Iterator[tuple[str, _Fact]]:
    yield "order", _Fact(", ".join(shot.element_names))
    for layer in shot.layers():
        yield layer.title, _clip_fact(layer.clip, digests)
        for name, value in layer.clip.read_options.model_dump(exclude_defaults=True).items():
            yield f"{layer.title} {name.replace('_', ' ')}", _Fact(_text(value))
        if isinstance(layer.clip, HoldoutClip):
            yield f"{layer.title} hides", _Fact(", ".join(layer.clip.hides) or "all")
    for element in shot.elements:
        pose = element.placement.at(shot.frames.first)._asdict()
        text = ", ".join(f"{name} {value:g}" for name, value in pose.items())
        yield f"{element.name} placement", _Fact(text, element.placement.model_dump_json())
        for name, value in element.treatment.model_dump(exclude_defaults=True).items():
            yield f"{element.name} {name}", _Fact(_text(value))
    for frame, values in shot.dialled_keys.items():
        yield from ((f"key {frame} {name}", _Fact(_text(x))) for name, x in values.items())


def _clip_fact(clip: Clip, digests: dict[Path, str]) -> _Fact:
    known = [digests.get(path, "") for path in clip.files()]
    timing = f", {clip.source_frames} on {clip.frames}" if clip.footage.kind != "still" else ""
    name = "/".join(clip.footage.path.parts[-2:])
    return _Fact(name + timing, checksum("".join(known).encode()) if all(known) else "")


def _digests(folder: Path) -> dict[Path, str]:
    with suppress(OSError, ValueError):
        snapshot = InputSnapshot.model_validate_json((folder / SNAPSHOT_FILE).read_bytes())
        return {path: each.digest for path, each in snapshot.footage.items()}
    return {}


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, int | float) else str(value or _NONE)
