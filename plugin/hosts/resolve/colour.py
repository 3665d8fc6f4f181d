"""Resolve's colour spaces, by their names in OpenColorIO's built-in ACES studio config."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ...host import ComposeError
from .edit import Settings

LINEAR, SRGB, ACES = "Linear Rec.709 (sRGB)", "sRGB Encoded Rec.709 (sRGB)", "ACES2065-1"

# Where a project keeps gamut and gamma apart, they are looked up as `gamut/gamma`.
_SCENE_SPACES = {
    ACES: ("No Input Transform", "ACES2065-1", "ACES (AP0)/Linear"),
    "ACEScg": ("ACEScg", "ACEScg - CSC", "ACES (AP1)/Linear"),
    "ACEScc": ("ACEScc", "ACES (AP1)/ACEScc"),
    "ACEScct": ("ACEScct", "ACES (AP1)/ACEScct"),
    "Apple Log": ("Apple Log", "Rec.2020/Apple Log"),
    "ARRI LogC3 (EI800)": ("ARRI LogC3", "ARRI Wide Gamut 3/ARRI LogC3"),
    "ARRI LogC4": ("ARRI LogC4", "ARRI Wide Gamut 4/ARRI LogC4"),
    "BMDFilm WideGamut Gen5": ("Blackmagic Design Film Gen 5",),
    "CanonLog2 CinemaGamut D55": ("Canon Cinema Gamut/Canon Log 2",),
    "CanonLog3 CinemaGamut D55": ("Canon Cinema Gamut/Canon Log 3",),
    "D-Log D-Gamut": ("DJI D-Gamut/D-Log", "DJI D-Gamut/DJI D-Log"),
    "DaVinci Intermediate WideGamut": (
        "DaVinci WG/Intermediate",
        "DaVinci WG/DaVinci Intermediate",
    ),
    "Linear DaVinci WideGamut": ("DaVinci WG/Linear",),
    "Linear Rec.2020": ("Rec.2020/Linear",),
    LINEAR: ("Rec.709/Linear", "sRGB/Linear"),
    "Log3G10 REDWideGamutRGB": ("REDWideGamutRGB/Log3G10", "REDWideGamutRGB/RED Log3G10"),
    "S-Log3 S-Gamut3": ("S-Gamut3/S-Log3", "Sony S-Gamut3/S-Log3", "Sony SLog3 SGamut3"),
    "S-Log3 S-Gamut3.Cine": ("S-Gamut3.Cine/S-Log3", "Sony S-Gamut3.Cine/S-Log3"),
    "V-Log V-Gamut": ("Panasonic V-Gamut/V-Log", "Panasonic V-Gamut/Panasonic V-Log"),
}
# In an ACES project these names stand for inverted output transforms, which are not plain curves.
_VIDEO_SPACES = {
    "Camera Rec.709": ("Rec.709 (Scene)", "Rec.709/Rec.709"),
    "Gamma 2.2 Encoded Rec.709": ("Rec.709 Gamma 2.2", "Rec.709/Gamma 2.2"),
    "Gamma 2.4 Encoded Rec.709": ("Rec.709 Gamma 2.4", "Rec.709/Gamma 2.4"),
    SRGB: ("sRGB", "sRGB/sRGB"),
}
SPACES = {**_SCENE_SPACES, **_VIDEO_SPACES}

_NO_TONE_MAPPING = dict.fromkeys(
    ("inputDRT", "outputDRT", "colorSpaceOutputToneMapping", "colorSpaceOutputGamutMapping"), "None"
)
_NO_OUTPUT_TRANSFORM = {"colorAcesODT": "No Output Transform", "colorAcesGamutCompressType": "None"}


class Space(NamedTuple):
    # None if nothing says what it is.
    name: str | None
    # The clip properties that tell Resolve of it.
    tags: dict[str, str]


class Colour(NamedTuple):
    """One clip's."""

    # That of its files. None if only Resolve can read their colour, and so must bake them.
    own: Space | None
    baked: Space
    # The timeline settings under which Resolve renders in `baked`.
    bake_settings: Settings


def is_managed(settings: Settings) -> bool:
    return bool(settings["colorScienceMode"] != "davinciYRGB")


def colour_of(properties: dict[str, Any], files: list[str], settings: Settings) -> Colour:
    suffixes = {Path(path).suffix.lower() for path in files}
    if not is_managed(settings):
        # Resolve passes code values through, so a bake holds whatever its files held.
        space = Space(_assumed(suffixes, settings), {})
        return Colour(space if suffixes == {".dpx"} else Space(None, {}), space, {})
    tags = tags_of(properties, settings)
    name = _translated("/".join(tags.values()), _SCENE_SPACES if _is_aces(settings) else SPACES)
    # The comp of a linear movie or JPEG would come back in sRGB, which is not the plate's space.
    squeezed = _is_linear(name) and not suffixes <= {".exr", ".tif", ".tiff", ".png", ".dpx"}
    own = Space(name, tags) if name and not squeezed else None
    if _is_aces(settings):
        return Colour(own, Space(ACES, {"IDT": "No Input Transform"}), _NO_OUTPUT_TRANSFORM)
    baked = Space(name, tags) if name else _linear_space(settings)
    return Colour(own, baked, _working_in(baked))


def as_coverage(settings: Settings) -> Colour:
    """A matte's values must not be converted, whatever space its clip has."""
    unmanaged = {"colorScienceMode": "davinciYRGB"} if is_managed(settings) else {}
    return Colour(Space(None, {}), Space(None, {}), unmanaged)


def tags_of(properties: dict[str, Any], settings: Settings) -> dict[str, str]:
    """A clip's input colour space, or the project's where it defers to that."""
    if _is_aces(settings):
        defaults = {"IDT": "colorAcesIDT"}
    else:
        defaults = {"Input Color Space": "colorSpaceInput"}
        defaults.update({"Input Gamma": "colorSpaceInputGamma"} if _is_split(settings) else {})
    own = {tag: str(properties.get(tag) or "") for tag in defaults}
    return {
        tag: str(settings.get(defaults[tag], "")) if value == "Project" else value
        for tag, value in own.items()
    }


def tag(media: Any, space: Space, settings: Settings) -> None:
    def is_tagged() -> bool:
        return not space.tags or tags_of(media.GetClipProperty(), settings) == space.tags

    if not is_tagged():
        for name, value in space.tags.items():
            media.SetClipProperty(name, value)
    if not is_tagged():
        hint = " It may need 'Use separate color space and gamma' off." * _is_split(settings)
        raise ComposeError(
            f"Resolve would not give the result the input colour space "
            f"{'/'.join(space.tags.values())}.{hint}"
        )


def _is_aces(settings: Settings) -> bool:
    return str(settings["colorScienceMode"]).startswith("aces")


def _is_split(settings: Settings) -> bool:
    return bool(settings.get("separateColorSpaceAndGamma") == "1")


def _is_linear(name: str | None) -> bool:
    return name in (ACES, "ACEScg") or str(name).startswith("Linear")


def _translated(spelling: str, spaces: dict[str, Any]) -> str | None:
    return next((name for name, spellings in spaces.items() if spelling in spellings), None)


def _assumed(suffixes: set[str], settings: Settings) -> str | None:
    """What mvoc takes an untagged file for. A DPX could hold anything, so the timeline decides."""
    if suffixes != {".dpx"}:
        return LINEAR if suffixes == {".exr"} else SRGB
    parts = ["colorSpaceTimeline", "colorSpaceTimelineGamma"][: 1 + _is_split(settings)]
    return _translated("/".join(str(settings.get(part)) for part in parts), SPACES)


def _linear_space(settings: Settings) -> Space:
    if _is_split(settings):
        return Space(LINEAR, {"Input Color Space": "Rec.709", "Input Gamma": "Linear"})
    return Space("ACEScg", {"Input Color Space": "ACEScg"})


def _working_in(space: Space) -> Settings:
    """The timeline's space as well as the output's, so that no curve follows premultiplying."""
    spaces = {
        f"colorSpace{stage}{part}": value
        for stage in ("Timeline", "Output")
        for part, value in zip(("", "Gamma"), space.tags.values())
    }
    return {"isAutoColorManage": "0", "rcmPresetMode": "Custom", **spaces, **_NO_TONE_MAPPING}
