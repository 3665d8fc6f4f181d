"""The paper's clips: each a flattened movie, two mask folders and a painted key."""

from pathlib import Path

import av
import numpy as np
import opentimelineio as otio
import pytest
from support import assert_passes_rebuild, cli, decode, exhaustive, read, read_pass, run

from mvoc.bridge.base.frames import FrameRange


def centre(weights):
    return np.average(np.arange(weights.shape[1]), weights=weights.sum(axis=0))


def test_both_shadows_follow_their_birds(shared_data, tmp_path):
    clip, out = shared_data / "paper/duck_crane", tmp_path / "out"
    movie = clip / "collage.mp4"
    birds = [
        x
        for bird in ("duck", "crane")
        for x in ("--element", movie, "--matte", clip / f"{bird}_mask")
    ]
    run(
        "new",
        "duck.otio",
        "--plate",
        movie,
        *birds,
        "--key",
        clip / "key.png",
        cwd=tmp_path,
        check=True,
    )
    run("render", "duck.otio", "-o", "out", cwd=tmp_path, check=True)

    comp = otio.adapters.read_from_file(str(out / "shot.otio")).tracks[-1][0].media_reference
    files = [
        Path(comp.target_url_for_image_number(i))
        for i in range(comp.number_of_images_in_sequence())
    ]
    assert files == sorted((out / "comp").iterdir())
    assert len(files) == 16
    with av.open(str(movie)) as source:
        plates = [frame.to_ndarray(format="rgb24") for frame in source.decode(video=0)]
    shadows_x, cranes_x = [], []
    for index in (0, 5, 10, 15):
        frame, plate = 1001 + index, plates[index].astype(np.float32) / 255
        assert not read_pass(out, "effect", frame)[:400].any()
        assert_passes_rebuild(out, frame, decode(plate), plate_atol=1e-6)
        dark = 1 - read_pass(out, "shadow", frame)[..., 1]
        for bird in ("duck", "crane"):
            rows, columns = np.nonzero(read(clip / f"{bird}_mask/{index:05d}.png")[..., 0])
            assert (
                dark[rows.max() - 25 : rows.max() + 25, columns.min() : columns.max()].max() > 0.5
            )
        shadows_x.append(centre(dark))
        cranes_x.append(columns.mean())
    assert shadows_x[0] - shadows_x[-1] > 50
    assert np.corrcoef(shadows_x, cranes_x)[0, 1] > 0.95


@pytest.mark.parametrize(
    "name",
    ["monkey_swan", *exhaustive("boat_surf", "crane_seal", "rider_deer", "robot_cat", "seal_bird")],
)
def test_the_other_clips_render_as_they_are(name, shared_data, tmp_path, render):
    clip = shared_data / "paper" / name
    movie = clip / "collage.mp4"
    layers = [x for matte in clip.glob("*_mask") for x in ("--element", movie, "--matte", matte)]
    cli(
        "new",
        tmp_path / "s.otio",
        "--plate",
        movie,
        *layers,
        "--key",
        clip / "key.png",
        "--frames",
        "1001-1003",
    )
    out = render(tmp_path / "s.otio", frames=FrameRange.starting(1003, 1))
    with av.open(str(movie)) as source:
        _, _, last, *_ = source.decode(video=0)
    plate = decode(last.to_ndarray(format="rgb24").astype(np.float32) / 255)
    assert_passes_rebuild(out, 1003, plate, atol=2e-4, plate_atol=1e-6)
    assert 0 < read_pass(out, "effect", 1003).mean() < 0.75
