"""`mvoc export --format nuke|fusion`. The fake hosts read each file back as a picture."""

import fake_fusion_pixels
import fake_nuke_pixels
import numpy as np
import pytest
from fake_fusion import Comp
from fake_nuke import Nuke, displayed
from support import Stage, cli, encode, read, read_pass, run, write, write_movie

import mvoc

AWKWARD = """show é 'a' "b" [exit] $c {d} %04d #e \\f"""
ACES_13 = "ocio://studio-config-v1.0.0_aces-v1.3_ocio-v2.1"


def in_nuke(path, frames, tmp_path, config=None):
    nuke = Nuke(tmp_path / "Nuke")
    if config:
        root = nuke.root()
        values = {
            "colorManagement": "OCIO",
            "OCIO_config": "custom",
            "customOCIOConfigPath": config,
        }
        for name, value in (values | {"workingSpaceLUT": "scene_linear"}).items():
            root[name].setValue(value)
    last = nuke._paste(path.read_text(encoding="utf-8"))
    return nuke, np.stack([fake_nuke_pixels.picture(last, frame)[..., :3] for frame in frames])


def in_fusion(path, frames):
    last = Comp()._paste(path.read_text(encoding="utf-8"))
    return np.stack([fake_fusion_pixels.picture(last, frame)[..., :3] for frame in frames])


@pytest.mark.parametrize("split", [False, True])
def test_each_tree_gives_the_comp_and_paths_stay_text(split, tmp_path, render):
    stage = Stage(tmp_path / AWKWARD, elements=2)
    (stage.folder / "box1").rename(stage.folder / "[a] $b {c}")
    layers = [stage.folder / name for name in ("box0", "[a] $b {c}")]
    key = write(stage.folder / "key.exr", stage.truth(1001))
    mvoc.new_shot(shot := stage.folder / "a.otio", stage.folder / "plate", layers, keys=[key])
    out = render(shot, split=split)
    comp = np.stack([read_pass(out, "comp", frame) for frame in stage.frames])
    cli("export", out, "-o", snippet := tmp_path / "tree.txt", "--format", "nuke")
    nuke, shown = in_nuke(snippet, stage.frames, tmp_path)
    np.testing.assert_allclose(shown, comp, atol=1e-3)
    name = mvoc.RenderResult.open(out).report.elements[1]
    assert displayed(nuke.toNode("mvoc_opacity2")["label"].getText(), nuke) == f"{name} opacity"
    setting = mvoc.export(out, tmp_path / "tree.setting", frames=(1002, 1004)).path
    np.testing.assert_allclose(in_fusion(setting, stage.frames[1:]), comp[1:], atol=1e-3)


@pytest.mark.parametrize("kind", ["movie", "still"])
def test_an_srgb_plate_is_converted_for_the_passes_and_back(kind, tmp_path, render):
    stage = Stage(tmp_path / "show")
    codes = [encode(stage.plate(frame)) for frame in range(1001, 1005)]
    movie = write_movie(tmp_path / "plate.mov", codes, "png", "rgb24")
    path = movie if kind == "movie" else write(tmp_path / "plate.png", codes[0])
    plate, shot = mvoc.FootageSpec(path, colour_space="srgb_texture"), tmp_path / "a.otio"
    mvoc.new_shot(shot, plate, [stage.folder / "box0"], frames=(1002, 1004), auto_key=True)
    out, frames = render(shot), range(1002, 1005)
    comp = np.stack([read(out / f"comp/comp.{frame}.png") for frame in frames])
    shown = in_fusion(mvoc.export(out, tmp_path / "a.setting").path, frames)
    np.testing.assert_allclose(shown, comp, atol=3e-3)
    nuke, shown = in_nuke(mvoc.export(out, tmp_path / "a.nk").path, frames, tmp_path, ACES_13)
    in_script = [
        fake_nuke_pixels.converted(nuke.root(), x, "sRGB - Texture", "ACEScg") for x in comp
    ]
    np.testing.assert_allclose(shown, in_script, atol=6e-3)


def test_a_tree_replaces_no_file_and_is_refused_under_another_formats_name(tmp_path, render):
    out = render(Stage(tmp_path).shot("--method", "paste", keys={}))
    (own := tmp_path / "own.nk").write_text("mine")
    refused = run("export", out, "-o", own)
    assert (refused.returncode, own.read_text()) == (2, "mine")
    with pytest.raises(mvoc.InputError, match="names a file for nuke"):
        mvoc.export(out, tmp_path / "new.nk", format="fusion")
