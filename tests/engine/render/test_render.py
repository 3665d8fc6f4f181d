"""What a render leaves in its folder, and the rules for that folder."""

import time

import av
import numpy as np
import OpenImageIO as oiio
import pytest
from support import Stage, assert_passes_rebuild, read, read_pass, report, write

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.protocol.messages import Progress
from mvoc.bridge.protocol.progress import REPORT_INTERVAL_S, Reporter


def pictures(out):
    return {path.relative_to(out): read(path).tobytes() for path in out.rglob("*.exr")}


def test_every_result_is_written(tmp_path, render):
    stage = Stage(tmp_path, elements=2)
    out = render(stage.shot())
    for name in ("comp", "shadow", "light", "effect", "element/box0", "element/box1"):
        stem = name.split("/")[-1]
        assert sorted(p.name for p in (out / name).iterdir()) == [
            f"{stem}.{f}.exr" for f in stage.frames
        ]
    for frame in stage.frames:
        assert_passes_rebuild(out, frame, stage.plate(frame))
    facts = report(out)
    assert [facts[name] for name in ("method", "model", "model_passes")] == ["fit", None, 0]
    assert facts["elements"] == ["box0", "box1"]
    with av.open(str(out / "review.mp4")) as movie:
        review = [frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)]
    before, after = np.split(review[-1][30:], 2, axis=1)
    assert len(review) == 4
    assert after.mean() < before.mean() - 1
    ended = {news.stage for news in render.events if isinstance(news, Progress) and news.done == 1}
    assert ended == {"checking inputs", "analysing", "rendering frames", "review movie"}


def test_a_stage_estimates_its_time_left():
    events = []
    with Reporter(events.append).stage("working") as on_progress:
        time.sleep(2 * REPORT_INTERVAL_S)
        on_progress(0.25)
    assert [each.done for each in events] == [0, 0.25, 1]
    assert events[1].seconds_left > 5 * REPORT_INTERVAL_S


def test_paste_is_the_elements_over_the_plate(tmp_path, render):
    stage = Stage(tmp_path, elements=2)
    out = render(stage.shot(keys={}), method="paste")
    np.testing.assert_allclose(read_pass(out, "comp", 1002), stage.paste(1002), rtol=1e-3)


def test_the_plate_keeps_its_bits_overscan_and_header(tmp_path, render):
    stage = Stage(tmp_path, frames=1)
    plate = np.pad(stage.plate(1001), ((8, 8), (8, 8), (0, 0)), constant_values=0.25)
    plate[10, 10:14, 0] = [-0.02, 4, 500, np.nan]
    header = {"reel": "A012", "PixelAspectRatio": 2.0, "compression": "dwaa"}
    path = write(tmp_path / "plate/plate.1001.exr", plate, "float", (-8, -8), stage.size, **header)
    out = render(stage.shot())
    comp = out / "comp/comp.1001.exr"
    untouched = np.pad(read_pass(out, "effect", 1001)[..., 0], 8) == 0
    assert read(comp)[untouched].tobytes() == read(path)[untouched].tobytes()
    spec = oiio.ImageBuf(str(comp)).spec()
    assert (spec.x, spec.full_width, str(spec.format), spec["reel"]) == (-8, 96, "float", "A012")
    assert oiio.ImageBuf(str(out / "shadow/shadow.1001.exr")).spec()["PixelAspectRatio"] == 2


@pytest.mark.parametrize("method", ["fit", "diffusion"])
def test_a_render_in_chunks_equals_a_whole_one(method, tmp_path, render, tiny_model):
    shot = Stage(tmp_path, frames=10).shot("--model", tiny_model)
    whole = render(shot, "whole", method=method)
    out = render(shot, frames=FrameRange(first=1009, last=1010), method=method)
    assert report(out)["frames"] == [[1009, 1010]]
    render(shot, method=method)
    assert (render.done.rendered, render.done.reused) == (8, 2)
    assert pictures(out) == pictures(whole)


def test_a_lost_pass_is_rendered_again(tmp_path, render):
    shot = Stage(tmp_path).shot()
    whole = pictures(render(shot))
    (tmp_path / "out/shadow/shadow.1002.exr").unlink()
    assert pictures(render(shot)) == whole
    assert render.done.rendered == 1


def test_another_render_or_someone_elses_files_are_left_alone(tmp_path, render):
    stage = Stage(tmp_path)
    shot = stage.shot()
    before = pictures(render(shot, "comp_v009", method="paste"))
    with pytest.raises(InputError, match=r"different render.*comp_v010"):
        render(shot, "comp_v009")
    write(tmp_path / "box0/box0.1003.exr", stage.element("box0", 1001))
    with pytest.raises(InputError, match="different render"):
        render(shot, "comp_v009", method="paste")
    with pytest.raises(InputError, match=r"not a render's.*plate_v2"):
        render(shot, "plate")
    assert pictures(tmp_path / "comp_v009") == before
    assert len(list((tmp_path / "plate").iterdir())) == 4


def test_a_truncated_frame_is_named_and_does_not_spoil_the_folder(tmp_path, render):
    shot = Stage(tmp_path).shot()
    frame = tmp_path / "plate/plate.1001.exr"
    whole = frame.read_bytes()
    frame.write_bytes(whole[:-2000])
    with pytest.raises(InputError, match=r"plate\.1001\.exr: is damaged"):
        render(shot)
    frame.write_bytes(whole)
    assert report(render(shot))["frames"] == [[1001, 1004]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({}, "fit needs a key"),
        ({"method": "diffusion"}, "needs --model"),
        ({"preset": "paper"}, "needs --model"),
        ({"method": "paste", "model": "mini"}, "uses no model"),
        ({"method": "poison"}, "Choose one of diffusion, fit, paste, poisson"),
        ({"model": "mini", "finish": "raw"}, "needs --preset paper"),
        ({"method": "paste", "frames": FrameRange.starting(1, 3)}, "shot has frames 1001-1004"),
    ],
)
def test_a_method_that_cannot_run_is_an_error(flags, message, tmp_path, render):
    with pytest.raises(InputError, match=message):
        render(Stage(tmp_path).shot(keys={}), **flags)
    assert not (tmp_path / "out").exists()
