"""What is particular to Blender's compositor, in real Blender 4.5 and 5."""

from pathlib import Path

import numpy as np
import pytest
from rig import composed, wait
from support import Stage, encode, over, read, read_pass, report, write, write_movie

import mvoc
from mvoc.ui.host.self_test import SIZE, USED, finished


@pytest.fixture(params=["compositor", "compositor5"])
def host_name(request):
    return request.param


@pytest.fixture
def empty(host_name, start_host, project):
    rig = start_host(host_name)
    rig.do(
        "graph.new_tree(scene()); scene().render.resolution_x, scene().render.resolution_y = 96, 64"
    )
    rig.save(str(project))
    return rig


def shown(rig, folder, first, last):
    return np.stack([read(Path(x))[..., :3] for x in rig.rendered(str(folder), first, last)])


def pressed(rig, button):
    rig.press(button)
    return wait(rig)


def test_the_group_renders_the_comp_and_a_mix_removes_only_its_shadow(empty, project, tmp_path):
    rig, stage = empty, Stage(tmp_path / "show [1] $x", elements=2)
    for frame in stage.frames:
        left, top, right, foot = stage.box("box1", frame)
        cropped = stage.element("box1", frame)[top:foot, left:right]
        write(stage.folder / f"box1/box1.{frame}.exr", cropped, None, (left, top), stage.size)
    for name in ("plate", *stage.names):
        rig.add(str(stage.folder / f"{name}/{name}.1001.exr"), "", 1001, 4)
    rig.do("scene().frame_set(1002)")
    assert "Frame 1002 is a key" in pressed(rig, "key_this_frame")
    (key,) = project.rglob("keys/*.exr")
    np.testing.assert_allclose(read(key), stage.paste(1002), atol=1e-3)
    assert "has a key already" in pressed(rig, "key_this_frame")

    # The artist paints in Blender, does not save the image, and has no layer selected any more.
    painted = np.dstack([stage.truth(1002), np.ones((64, 96))])[::-1].ravel().tolist()
    rig.do(f"node('frame1002_v1_key').image.pixels = {painted}")
    rig.do("for each in tree().nodes: each.select = False")
    assert "Key 1002: 100% reproduced" in composed(rig)
    (out,) = project.glob("mvoc/plate/v001")
    rig.do("bpy.ops.preferences.addon_disable(module='mvoc_compose')")
    rig.reopen()
    comp = np.stack([read_pass(out, "comp", frame) for frame in stage.frames])
    assert abs(comp[1] - stage.truth(1002)).max() < 0.01
    assert abs(shown(rig, tmp_path / "whole", 1001, 1004) - comp).max() < 1e-3

    def part(name):
        return read_pass(out, name, 1003)

    wanted = stage.plate(1003) * part("split/box0/shadow")
    wanted += part("split/box0/light") + part("split/box1/light")
    wanted = over(part("element/box1"), over(part("element/box0"), wanted))
    rig.do("group().inputs['box1 shadow'].default_value = 0")
    (without,) = shown(rig, tmp_path / "without", 1003, 1003)
    assert abs(without - wanted).max() < 1e-3 < 0.1 < abs(without - comp[2]).max()
    np.testing.assert_allclose(
        shown(rig, tmp_path / "after", 1005, 1005)[0], stage.plate(1004), atol=1e-3
    )


def test_a_movie_clip_a_render_and_layers_of_other_sizes_come_back_as_shown(
    empty, project, tmp_path
):
    rig = empty
    frames = [encode(np.full((64, 96, 3), 0.1 + n / 20)) for n in range(5)]
    movie = write_movie(tmp_path / "take.mov", frames, "png", "rgb24")
    matte, depth = np.zeros((100, 100, 3)), np.linspace(9, 2, 64)[:, None] * np.ones(96)
    matte[45:55, 40:50] = 1
    rig.do(f"""
clip = tree().nodes.new('CompositorNodeMovieClip')
clip.clip = bpy.data.movieclips.load({str(movie)!r})
clip.clip.frame_start, clip.clip.frame_offset = 21, 3
tree().nodes.new('CompositorNodeRLayers').location = 0, -400
scene().render.engine, scene().cycles.samples, scene().cycles.use_denoising = 'CYCLES', 1, False
scene().render.film_transparent = True
written = tree().nodes.new('CompositorNodeOutputFile')
folder = 'directory' if hasattr(written, 'directory') else 'base_path'
setattr(written, folder, {str(tmp_path / "own")!r})
tree().links.new(clip.outputs[0], written.inputs[0])
""")
    rig.add(str(write(tmp_path / "card.exr", np.ones((20, 40, 3)) * [1, 0, 0])))
    rig.add(str(write(tmp_path / "cut.exr", matte)), "mvoc matte")
    rig.add(str(write(tmp_path / "far.exr", depth)), "mvoc depth")
    rig.choose("method", "paste")
    assert "v001" in composed(rig)
    (out,) = project.glob("mvoc/take/v001")
    assert not (tmp_path / "own").exists()
    assert mvoc.read_timeline(out.with_suffix(".otio")).cut().shot.depth
    assert report(out)["elements"] == ["Render Layers", "card"]
    assert 0.05 < read_pass(out, "element/Render Layers", 1001)[..., 3].mean() < 0.5
    rows, columns = np.nonzero(read_pass(out, "element/card", 1001)[..., 3])
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (27, 36, 38, 47)
    comp = np.stack([read_pass(out, "comp", frame) for frame in (1001, 1002)])
    np.testing.assert_allclose(comp[:, 0, 0, 0], [0.25, 0.3], atol=0.004)
    assert abs(shown(rig, tmp_path / "shown", 21, 22) - comp).max() < 2e-3


def test_passes_combine_in_the_plates_primaries_and_a_new_version_keeps_the_wires(
    rig, project, tmp_path
):
    rig.do("""
for name in ('plate', 'plain', 'moved', 'mvoc key'):
    node(name).image.colorspace_settings.name = 'ACEScg'
""")
    assert "v001" in composed(rig)
    assert report(next(project.rglob("v001")))["colour"]["working"] == "ACEScg"
    (result,) = shown(rig, tmp_path / "result", 12, 12)
    rig.do("tree().links.new(node('mvoc key').outputs[0], graph.output_of(tree()))")
    np.testing.assert_allclose(result, shown(rig, tmp_path / "key", 12, 12)[0], atol=4e-3)
    assert abs(result - finished(USED[1])).max() > 0.05
    before = rig.ask("[link.to_node.name for link in tree().links]")
    rig.choose("method", "paste")
    assert "v002" in composed(rig)
    assert sorted(rig.ask("[link.to_node.name for link in tree().links]")) == sorted(before)


def test_what_cannot_be_composed_is_named_and_the_tab_has_its_buttons(rig):
    assert "operator mvoc.key_this_frame" in rig.drawn("NODE_EDITOR")
    rig.do("node('mvoc key').label = 'mvoc key 99'")
    assert "mvoc key 99 names no frame of the shot, 11-15" in composed(rig)
    rig.do("del tree()['mvoc_layers']\nfor each in tree().nodes: each.select = False")
    assert "select a plate and its elements" in composed(rig)
    assert (rig.versions(), rig.ask("scene().render.resolution_x")) == ([], SIZE[0])
