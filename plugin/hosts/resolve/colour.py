"""Maps Resolve's colour spaces to their names in OpenColorIO's built-in ACES studio config."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ...host import ComposeError
from .edit import SettingValues

LINEAR, SRGB, ACES = "Linear Rec.709 (sRGB)", "sRGB Encoded Rec.709 (sRGB)", "ACES2065-1"

# Each OpenColorIO name maps to Resolve's names. `gamut/gamma` joins two separate Resolve settings.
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
# In an ACES project these names mean inverse output transforms, so this table is not used there.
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
    # This is the OpenColorIO name, or None if the space is unknown.
    name: str | None
    # These clip properties assign the space to a clip in Resolve.
    tags: dict[str, str]


class Colour(NamedTuple):
    """The colour spaces of one clip's files and of its bake."""

    # This is the files' space. It is None if mvoc cannot use the files, and the clip must be baked.
    source: Space | None
    baked: Space
    # These timeline settings make Resolve render in the space `baked`.
    bake_settings: SettingValues


def is_managed(settings: SettingValues) -> bool:
    return bool(settings["colorScienceMode"] != "davinciYRGB")


def colour_of(properties: dict[str, Any], files: list[str], settings: SettingValues) -> Colour:
    suffixes = {Path(path).suffix.lower() for path in files}
    if not is_managed(settings):
        # Without colour management Resolve converts nothing, so a bake has its files' colour space.
        space = Space(_assumed_space(suffixes, settings), {})
        return Colour(space if suffixes == {".dpx"} else Space(None, {}), space, {})
    tags = tags_of(properties, settings)
    name = _ocio_name("/".join(tags.values()), _SCENE_SPACES if _is_aces(settings) else SPACES)
    # Bake a linear movie or JPEG. If mvoc read such a plate directly, it would write an sRGB comp.
    needs_bake = _is_linear(name) and not suffixes <= {".exr", ".tif", ".tiff", ".png", ".dpx"}
    source = Space(name, tags) if name and not needs_bake else None
    if _is_aces(settings):
        return Colour(source, Space(ACES, {"IDT": "No Input Transform"}), _NO_OUTPUT_TRANSFORM)
    baked = Space(name, tags) if name else _linear_space(settings)
    return Colour(source, baked, _render_settings(baked))


def as_coverage(settings: SettingValues) -> Colour:
    """Return the colour handling for a matte, whose values must never be converted."""
    unmanaged = {"colorScienceMode": "davinciYRGB"} if is_managed(settings) else {}
    return Colour(Space(None, {}), Space(None, {}), unmanaged)


def tags_of(properties: dict[str, Any], settings: SettingValues) -> dict[str, str]:
    """Return a clip's input colour space properties. Where one is `Project`, use the project's."""
    if _is_aces(settings):
        defaults = {"IDT": "colorAcesIDT"}
    else:
        defaults = {"Input Color Space": "colorSpaceInput"}
        if _has_separate_gamma(settings):
            defaults["Input Gamma"] = "colorSpaceInputGamma"
    tags = {tag: str(properties.get(tag) or "") for tag in defaults}
    deferred = [tag for tag in tags if tags[tag] == "Project"]
    return {**tags, **{tag: str(settings.get(defaults[tag], "")) for tag in deferred}}


def tag(media: Any, space: Space, settings: SettingValues) -> None:
    """Set a media pool clip's input colour space, and check that Resolve accepted it."""

    def is_tagged() -> bool:
        return not space.tags or tags_of(media.GetClipProperty(), settings) == space.tags

    if not is_tagged():
        for name, value in space.tags.items():
            media.SetClipProperty(name, value)
    if not is_tagged():
        hint = " Try turning off 'Use separate color space and gamma'."
        raise ComposeError(
            f"Resolve would not give the result the input colour space "
            f"{'/'.join(space.tags.values())}.{hint if _has_separate_gamma(settings) else ''}"
        )


def _is_aces(settings: SettingValues) -> bool:
    return str(settings["colorScienceMode"]).startswith("aces")


def _has_separate_gamma(settings: SettingValues) -> bool:
    return bool(settings.get("separateColorSpaceAndGamma") == "1")


def _is_linear(name: str | None) -> bool:
    return name in (ACES, "ACEScg") or str(name).startswith("Linear")


def _ocio_name(resolve_name: str, spaces: dict[str, Any]) -> str | None:
    return next((name for name, aliases in spaces.items() if resolve_name in aliases), None)


def _assumed_space(suffixes: set[str], settings: SettingValues) -> str | None:
    """Return the space that mvoc assumes for untagged files. For DPX, use the timeline's space."""
    if suffixes != {".dpx"}:
        return LINEAR if suffixes == {".exr"} else SRGB
    parts = ["colorSpaceTimeline"]
    if _has_separate_gamma(settings):
        parts.append("colorSpaceTimelineGamma")
    return _ocio_name("/".join(str(settings.get(part)) for part in parts), SPACES)


def _linear_space(settings: SettingValues) -> Space:
    if _has_separate_gamma(settings):
        return Space(LINEAR, {"Input Color Space": "Rec.709", "Input Gamma": "Linear"})
    return Space("ACEScg", {"Input Color Space": "ACEScg"})


def _render_settings(space: Space) -> SettingValues:
    # Set the timeline's space as well as the output's, so no curve is applied after premultiplying.
    spaces = {
        f"colorSpace{stage}{part}": value
        for stage in ("Timeline", "Output")
        for part, value in zip(("", "Gamma"), space.tags.values())
    }
    return {"isAutoColorManage": "0", "rcmPresetMode": "Custom", **spaces, **_NO_TONE_MAPPING}
