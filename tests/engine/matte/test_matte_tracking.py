"""`mvoc matte` with the real SAM 2.1, on the demo's rendered robot and ball."""

import gc
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import OpenImageIO as oiio
import torch
from support import cli, fetch_sam, over, read, write
from transformers import Sam2VideoConfig

import mvoc.ui
from mvoc.bridge.media.lineup.align import line_up
from mvoc.bridge.media.lineup.specs import ElementSpec, FootageSpec, ShotSpec
from mvoc.engine.matte.mask_tracker import MaskTracker
from mvoc.engine.matte.sam import Sam

TERRACE = Path(mvoc.ui.__file__).parent / "demo_footage" / "terrace"
# The poses are far enough apart that a matte which did not move would miss the object.
POSES = {21: 1008, 22: 1012, 23: 1016}


def layer(name, frame):
    return read(TERRACE / name / f"{name}.{POSES[frame]}.exr")


def overlap(matte, truth):
    return np.minimum(matte, truth).sum() / np.maximum(matte, truth).sum()


def clicks_on_the_ball(frame):
    """Return several clicks on the ball, since a single click would select only one panel."""
    ball = layer("ball", frame)[..., 3]
    rows, columns = np.nonzero(ball == 1)
    x, y = round(columns.mean()), len(ball) - round(rows.mean())
    return [
        f"--click={frame}:{x + right},{y + up}" for right, up in [(-25, -10), (0, 25), (10, -30)]
    ]


def test_it_tracks_both_ways_and_a_correction_redoes_only_its_own_frames(tmp_path, capsys):
    fetch_sam()
    plate, clip, out = read(TERRACE / "plate.exr"), tmp_path / "clip", tmp_path / "hero"
    for frame in POSES:
        picture = over(layer("ball", frame), over(layer("robot", frame), plate))
        write(clip / f"clip.{frame:04d}.exr", picture)
    command = ["matte", clip, "-o", out, "--box", "22:275,118,402,406"]

    def element(frame):
        return read(out / f"element/hero/hero.{frame:04d}.exr")

    cli(*command)
    tracked = {frame: element(frame) for frame in POSES}
    for frame, cut in tracked.items():
        assert overlap(cut[..., 3], layer("robot", frame)[..., 3]) > 0.9
        np.testing.assert_array_equal(read(out / f"matte/matte.{frame:04d}.exr"), cut[..., 3:])
        solid = cut[..., 3] == 1
        source = read(clip / f"clip.{frame:04d}.exr")
        np.testing.assert_allclose(cut[solid, :3], source[solid], rtol=2e-3)
    spec = oiio.ImageBuf(str(out / "element/hero/hero.0021.exr")).spec()
    assert spec.getattribute("colorInteropID") == "lin_rec709_scene"
    folder = capsys.readouterr().out.rpartition("--element ")[2].strip()
    (hero,) = line_up(ShotSpec("shot", FootageSpec(str(clip)), [ElementSpec(folder)])).elements
    assert (hero.name, str(hero.clip.frames), hero.clip.source_start) == ("hero", "21-23", 21)

    cli(*command, *clicks_on_the_ball(21))
    assert "2 kept from before" in capsys.readouterr().out
    both = np.maximum(layer("robot", 21), layer("ball", 21))[..., 3]
    assert overlap(element(21)[..., 3], both) > 0.9
    np.testing.assert_array_equal(element(23), tracked[23])


def test_a_box_on_a_large_frame_is_segmented_in_a_crop(tmp_path):
    fetch_sam()
    robot, plate = layer("robot", 22), read(TERRACE / "plate.exr")
    # The robot lies far from the origin, so a crop that was misplaced would miss it.
    room = (1080 - len(plate), 0), (1920 - plate.shape[1], 0), (0, 0)
    write(tmp_path / "clip/clip.0001.exr", np.pad(over(robot, plate), room, "edge"))
    box = f"{275 + room[1][0]},118,{402 + room[1][0]},406"
    cli("matte", tmp_path / "clip", "-o", tmp_path / "hero", "--box", box)
    cut = read(tmp_path / "hero/element/hero/hero.0001.exr")
    assert overlap(cut[..., 3], np.pad(robot, room)[..., 3]) > 0.9


def test_a_track_holds_no_more_after_many_frames_than_after_a_few():
    """Every frame comes from the cache, which feeds the model's memory just as tracking does."""
    network = SimpleNamespace(device="cpu", config=Sam2VideoConfig())
    state = defaultdict(lambda: np.ones((1, 1, 4, 4), np.float32), box=np.array([0, 0, 4, 4]))
    cache = SimpleNamespace(get=lambda _: state)
    track = MaskTracker(Sam(network, network, "identity"), cache)

    def tensors_after(frames):
        for _ in range(frames):
            track.advance(np.zeros((4, 4, 3), np.float32), [])
        gc.collect()
        return sum(type(each) is torch.Tensor for each in gc.get_objects())

    assert tensors_after(0) < tensors_after(20) == tensors_after(200)


def test_the_crop_follows_an_object_that_leaps_and_grows_from_one_click(tmp_path):
    fetch_sam()
    plate, discs = read(TERRACE / "plate.exr"), np.zeros((3, 540, 960, 4), np.float32)
    for index, (x, radius) in enumerate([(200, 30), (260, 40), (700, 40)]):
        cv2.circle(discs[index], (x, 300), radius, (0.9, 0.02, 0.6, 1), -1)
        write(tmp_path / f"clip/clip.{index + 1}.exr", over(discs[index], plate))
    cli("matte", tmp_path / "clip", "-o", tmp_path / "disc", "--click", "200,240")
    found = [read(path)[..., 0] for path in sorted((tmp_path / "disc/matte").iterdir())]
    assert min(map(overlap, found, discs[..., 3])) > 0.9
