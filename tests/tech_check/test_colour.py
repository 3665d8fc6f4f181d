"""Colour spaces, configs and views."""

import av
import numpy as np
import OpenImageIO as oiio
import PyOpenColorIO as ocio
import pytest
from support import (
    DISC,
    NOTHING,
    WHITE,
    Stage,
    cli,
    encode,
    job_for,
    read,
    read_pass,
    report,
    write,
    write_movie,
)

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.methods.diffusion.source import SourceComp
from mvoc.engine.methods.diffusion.windows.clips import ClipMaker
from mvoc.engine.methods.method import Workspace
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.passes import Passes

ACES = ocio.Config.CreateFromFile("ocio://studio-config-latest")
ACES_VIEW = ACES.getDefaultView("sRGB - Display")
GREY_IN_ACESCCT = 0.4135884


def through_aces_view(linear):
    shown = np.array(linear, np.float32)
    transform = ocio.DisplayViewTransform("Linear Rec.709 (sRGB)", "sRGB - Display", ACES_VIEW)
    ACES.getProcessor(transform).getDefaultCPUProcessor().applyRGB(shown)
    return shown


@pytest.fixture
def studio_config(tmp_path):
    """Make a config with a studio's own name for ACEScg, and a file rule for that name."""
    config = ocio.Config.CreateFromFile("ocio://cg-config-latest")
    own = ocio.ColorSpace(name="show_linear", encoding="scene-linear")
    own.setTransform(
        ocio.ColorSpaceTransform("ACEScg", "ACES2065-1"), ocio.COLORSPACE_DIR_TO_REFERENCE
    )
    config.addColorSpace(own)
    rules = ocio.FileRules()
    rules.insertRule(0, "plates", "show_linear", "*_show*", "exr")
    config.setFileRules(rules)
    (tmp_path / "config.ocio").write_text(config.serialize())
    return tmp_path / "config.ocio"


@pytest.mark.parametrize(
    ("name", "code", "depth", "space"),
    [
        ("g.exr", 0.18, "half", "lin_rec709"),
        ("g.exr", encode(0.18), "half", "sRGB - Texture"),
        ("g.png", encode(0.18), "uint16", "srgb_tx"),
        ("g.dpx", GREY_IN_ACESCCT, "uint16", "ACEScct"),
    ],
)
def test_one_grey_in_any_encoding(name, code, depth, space, tmp_path, compose):
    grey = ["--element", write(tmp_path / name, WHITE * code, depth), "--colour-space", space]
    out = compose(
        "--plate",
        write(tmp_path / "p.exr", WHITE),
        *grey,
        "--matte",
        write(tmp_path / "m.png", WHITE),
    )
    np.testing.assert_allclose(read_pass(out, "comp", 1001), 0.18, rtol=2e-3)


def test_a_declaration_beats_a_rule_beats_a_tag_beats_the_extension(
    tmp_path, studio_config, capsys
):
    tagged = {"colorInteropID": "lin_ap0_scene"}
    ruled = write(tmp_path / "b_show.exr", NOTHING, **tagged)
    layers = ["--plate", ruled, "--colour-space", "ACEScct", "--element", ruled]
    layers += [
        "--element",
        write(tmp_path / "c.exr", NOTHING, **tagged),
        "--element",
        write(tmp_path / "d.exr", NOTHING),
    ]
    cli("new", tmp_path / "s.otio", *layers, "--ocio", studio_config)
    capsys.readouterr()
    cli("inspect", tmp_path / "s.otio")
    found = [
        line.split("; ")[2] for line in capsys.readouterr().out.splitlines() if "one still" in line
    ]
    assert found == [
        "ACEScct (declared)",
        "show_linear (file rule)",
        "ACES2065-1 (tagged)",
        "Linear Rec.709 (sRGB) (assumed)",
    ]


@pytest.mark.parametrize("by", ["tag", "$OCIO"])
def test_an_srgb_element_is_converted_to_an_acescg_plate(
    by, tmp_path, compose, studio_config, monkeypatch
):
    if by == "$OCIO":
        monkeypatch.setenv("OCIO", str(studio_config))
    plate = write(
        tmp_path / "p_show.exr",
        WHITE,
        **({"colorInteropID": "lin_ap1_scene"} if by == "tag" else {}),
    )
    out = compose(
        "--plate", plate, "--element", write(tmp_path / "e.png", NOTHING + np.array([1, 0, 0, 1]))
    )
    np.testing.assert_allclose(
        read_pass(out, "comp", 1001)[16, 24], [0.613, 0.070, 0.021], atol=2e-3
    )
    if by == "tag":
        assert (
            oiio.ImageBuf(str(out / "light/light.1001.exr")).spec()["colorInteropID"]
            == "lin_ap1_scene"
        )


def test_unknown_and_undeclared_spaces_are_refused_together(tmp_path):
    layers = [
        "--plate",
        write(tmp_path / "p.dpx", WHITE, "uint16"),
        "--element",
        write(tmp_path / "e.exr", NOTHING),
    ]
    with pytest.raises(
        InputError, match=r"(?s)p\.dpx: is untagged.*'acescgg'.*nearest are: ACEScg"
    ):
        cli("new", tmp_path / "s.otio", *layers, "--colour-space", "acescgg")
    with pytest.raises(InputError, match=r"gone\.ocio"):
        cli("new", tmp_path / "s.otio", *layers, "--ocio", tmp_path / "gone.ocio")


def test_a_ten_bit_log_plate_keeps_its_codes_and_works_in_its_own_primaries(tmp_path, compose):
    codes = np.random.default_rng(0).integers(100, 1024, (32, 48, 3)) / 1023
    plate = write(tmp_path / "p.dpx", codes, "uint16", **{"oiio:BitsPerSample": 10})
    element = NOTHING.copy()
    element[:4] = [9, 9, 9, 1]
    out = compose(
        "--plate",
        plate,
        "--colour-space",
        "ARRI LogC4",
        "--element",
        write(tmp_path / "e.exr", element),
    )
    spaces = {"working": "Linear ARRI Wide Gamut 4", "comp": "ARRI LogC4", "plate": "ARRI LogC4"}
    assert report(out)["colour"] == spaces
    assert oiio.ImageBuf(str(out / "comp/comp.1001.dpx")).spec()["oiio:BitsPerSample"] == 10
    np.testing.assert_array_equal(read(out / "comp/comp.1001.dpx")[4:], read(plate)[4:])
    np.testing.assert_allclose(read_pass(out, "element/e", 1001)[0, 0], [9, 9, 9, 1], rtol=2e-3)


def test_an_editors_layers_are_declared_by_flag(tmp_path, render):
    stage = Stage(tmp_path)
    shot = stage.shot("--frames", "1002-1003", keys={})
    declared = {"box0": {"offset": "1", "alpha": "straight", "colour_space": "srgb_tx"}}
    out = render(shot, method="paste", options=TimelineOptions(declared))
    placed, source = read_pass(out, "element/box0", 1003), stage.element("box0", 1002)
    np.testing.assert_array_equal(placed[..., 3], source[..., 3])
    solid = source[..., 3] == 1
    np.testing.assert_allclose(encode(placed[solid]), source[solid], atol=2e-3)
    with pytest.raises(InputError, match=r"no layer 'box'\. Choose one of plate, box0"):
        render(shot, options=TimelineOptions({"box": {"offset": 1}}))


@pytest.fixture
def hdr(tmp_path):
    stage = Stage(tmp_path, frames=2, size=(192, 128))
    stage.plate = lambda frame, plate=stage.plate: (
        plate(frame) * np.where(np.arange(128) < 48, 80, 1)[:, None, None]
    )
    for frame in stage.frames:
        write(tmp_path / f"plate/plate.{frame}.exr", stage.plate(frame))
    return stage


@pytest.mark.parametrize("view", [encode, through_aces_view], ids=["sRGB", "ACES"])
def test_an_unpainted_8_bit_export_of_an_hdr_frame_is_no_edit(view, hdr, tmp_path, render, method):
    out = render(hdr.shot(keys={1001: write(tmp_path / "k.png", view(hdr.paste(1001)))}), **method)
    np.testing.assert_allclose(read_pass(out, "comp", 1002), hdr.paste(1002), rtol=2e-3)


@pytest.mark.parametrize("declared", [[], ["--colour-space", f"view:{ACES_VIEW}"]])
def test_a_key_is_read_back_through_the_view_it_was_exported_with(declared, hdr, tmp_path, render):
    key = write(tmp_path / "k.png", through_aces_view(hdr.truth(1001)))
    out = render(hdr.shot(*declared, keys={1001: key}))
    error = np.abs(read_pass(out, "comp", 1002) - hdr.truth(1002))[50:]
    assert error.sum() < 0.2 * np.abs(hdr.paste(1002) - hdr.truth(1002))[50:].sum()
    assert any(ACES_VIEW in notice for notice in report(out)["notices"]) == (not declared)


@pytest.mark.parametrize("view", [None, ACES_VIEW])
def test_reviews_and_models_see_highlights_through_the_view(view, tmp_path, render, tiny_model):
    plate = write(tmp_path / "p.exr", np.repeat([0.18, 1.0, 2.0, 8.0], 12)[None, :, None] * WHITE)
    shot = tmp_path / "s.otio"
    cli(
        "new",
        shot,
        "--plate",
        plate,
        "--element",
        write(tmp_path / "e.exr", NOTHING),
        "--key",
        plate,
    )
    with av.open(str(render(shot, method="paste", view=view) / "review.mp4")) as movie:
        review = next(movie.decode(video=0)).to_ndarray(format="rgb24")[-10, 360::80, 1] / 255
    job = job_for(shot, tmp_path / "other", {"model": tiny_model, "view": view})
    source = SourceComp(Workspace(job, ShotReader(job, print), DiskCache()), Passes.pasted)
    maker = ClipMaker(source, Box(0, 0, 48, 32), cell=8)
    seen = maker.clips([1001]).comp[0][0, maker.size[0] // 8 :: maker.size[0] // 4, 1]
    assert np.diff(review).min() > 0
    np.testing.assert_allclose(seen, review, atol=0.015)
    grey = through_aces_view([[0.18] * 3])[0, 0] if view else encode(0.18)
    assert seen[0] == pytest.approx(grey, abs=2e-3)


@pytest.mark.parametrize(("name", "space"), [("p.exr", "ACEScg"), ("p.mov", "ARRI LogC4")])
def test_a_key_painted_on_the_comp_of_a_declared_plate_needs_no_declaration(
    name, space, tmp_path, render
):
    picture = WHITE * [0.4, 0.3, 0.35]
    plate = (
        write(tmp_path / name, picture)
        if name == "p.exr"
        else write_movie(tmp_path / name, [picture])
    )
    element = write(tmp_path / "e.exr", np.dstack([DISC * [0.1, 0.5, 0.2], DISC]))
    new = (
        "new",
        tmp_path / "s.otio",
        "--force",
        "--plate",
        plate,
        "--colour-space",
        space,
        "--element",
        element,
    )
    cli(*new)
    (key,) = (render(tmp_path / "s.otio", "pasted", method="paste") / "comp").iterdir()
    cli(*new, "--key", key)
    np.testing.assert_allclose(
        read(render(tmp_path / "s.otio") / "comp" / key.name), read(key), atol=1e-3
    )


def test_the_rules_of_a_built_in_config_do_not_overrule_a_tag(tmp_path, paste, monkeypatch):
    monkeypatch.setenv("OCIO", "ocio://default")
    out = paste(
        write(tmp_path / "p.exr", WHITE, colorInteropID="lin_ap1_scene"),
        write(tmp_path / "e.exr", NOTHING),
    )
    assert report(out)["colour"]["working"] == "ACEScg"
