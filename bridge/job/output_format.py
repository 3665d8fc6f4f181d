"""Chooses the comp's file format and colour space."""

from mvoc.bridge.base.value import Value
from mvoc.bridge.colour.spaces import LOG, SRGB, Colours
from mvoc.bridge.media.header import Header
from mvoc.bridge.shot.shot import Clip

_KEPT_FORMATS = (".exr", ".dpx", ".png", ".tif", ".tiff")


class OutputFormat(Value):
    suffix: str
    colour_space: str
    # Whether the frames have the plate's own format and depth, and so can keep its bits.
    like_plate: bool
    # Whether they are then gathered into a ProRes 4444 movie.
    movie: bool


def choose_output_format(
    asked: str | None, plate: Clip, header: Header, colours: Colours
) -> OutputFormat:
    """The plate's own colour space, unless the format cannot hold it well."""
    own, space = plate.footage.path.suffix.lower(), header.space
    suffix = own if own in _KEPT_FORMATS else ".png"
    if asked:
        suffix = ".png" if asked == "prores" else f".{asked}"
    if suffix != own:
        working = colours.working_space(space)
        if suffix == ".exr":
            space = working
        elif space == working:
            usual = (LOG, "compositing_log") if suffix == ".dpx" else (SRGB, "color_picking")
            space = colours.standard(*usual)
        colours.fingerprint([space], working)
    return OutputFormat(
        suffix=suffix, colour_space=space, like_plate=suffix == own, movie=asked == "prores"
    )
