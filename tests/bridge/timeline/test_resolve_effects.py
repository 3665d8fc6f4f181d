"""Resolve's transforms, crops and opacity, as its OTIO export holds them."""

import numpy as np
import pytest
from editing import comp_track, inspector, save, still
from support import read_pass, write

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.timeline.keyframes import curve_of


@pytest.fixture
def placed(tmp_path, render):
    """Return where an 8×4 card, up and right of its footage's centre, lands on a 96×48 plate."""
    plate = write(tmp_path / "plate.exr", np.full((48, 96, 3), 0.25))

    def place(*effects, size=(96, 48), on_plate=(), frame=1001, frames=None):
        card = np.zeros((size[1], size[0], 4))
        x, y = size[0] // 2, size[1] // 2
        card[y - 4 : y, x : x + 8] = 1
        element = still(write(tmp_path / "card.exr", card), 5, inspector("Cropping"), *effects)
        edit = save(
            tmp_path / "a.otio", ("V1", still(plate, 5, *on_plate)), ("mvoc element", element)
        )
        alpha = read_pass(render(edit, method="paste", frames=frames), "element/card", frame)[
            ..., 3
        ]
        rows, columns = np.nonzero(alpha > alpha.max() * 0.49)
        return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, alpha.max()

    return place


def transform(**values):
    return inspector("Transform", **{f"transformation{k}": v for k, v in values.items()})


@pytest.mark.parametrize(
    ("effect", "box"),
    [
        (transform(), (48, 20, 56, 24, 1)),
        (transform(Pan=0.25, Tilt=0.125), (72, 14, 80, 18, 1)),
        (transform(ZoomX=2.0, ZoomY=3.0), (48, 12, 64, 24, 1)),
        (transform(RotationAngle=90.0), (44, 16, 48, 24, 1)),
        (transform(ZoomX=2.0, AnchorPoint=[1 / 12, 0.0]), (40, 20, 56, 24, 1)),
        (transform(FlipX=True, Pan=0.25), (64, 20, 72, 24, 1)),
        (inspector("Cropping", cropRight=44 / 96, cropTop=22 / 48), (48, 22, 52, 24, 1)),
        (inspector("Composite", opacity=25.0), (48, 20, 56, 24, 0.25)),
    ],
)
def test_the_inspector(effect, box, placed):
    assert placed(effect) == pytest.approx(box)


@pytest.mark.parametrize(
    ("scaling", "box"),
    [(0, (60, 16, 76, 24)), (1, (54, 20, 62, 24)), (3, (72, 8, 96, 24)), (4, (72, 16, 96, 24))],
    ids=["fit", "unscaled", "fill", "stretch"],
)
def test_footage_of_another_shape_pans_by_its_own_picture(scaling, box, placed):
    effects = inspector("Retime and Scaling", scale=scaling), transform(Pan=0.25)
    assert placed(*effects, size=(24, 24))[:4] == box


def test_keys_count_from_the_clips_start_and_sort_as_numbers(placed):
    assert placed(transform(Pan={10: 0.5, 2: 0.0}), frame=1005)[:4] == (60, 20, 68, 24)


def test_bezier_handles_ease():
    keys = {
        "0": {"Value": 0.0, "OutBez": {"OutBez": [10, 0]}},
        "30": {"Value": 1.0, "InBez": {"InBez": [-10, 0]}},
    }
    at = curve_of({"Key Frames": keys}, 0)
    assert [at(frame) for frame in (-1, 7.5, 15, 31)] == pytest.approx([0, 0.15625, 0.5, 1])


def test_a_plates_transform_is_taken_off_the_element_and_put_on_the_result(placed, tmp_path):
    zoom = transform(ZoomX=2.0, ZoomY=2.0, Pan={0: 0.0, 4: 0.5})
    box = placed(on_plate=[zoom], frame=1003, frames=FrameRange(first=1003, last=1004))
    assert box[:4] == (36, 22, 40, 24)
    (effect,) = comp_track(tmp_path / "out/shot.otio")[1].effects
    assert list(effect.metadata["Resolve_OTIO"]["Parameters"][2]["Key Frames"]) == ["-2", "2"]


@pytest.mark.parametrize(
    ("effect", "name"),
    [
        (inspector("Composite", composite_mode=5), "composite mode"),
        (inspector("Gaussian Blur"), "Gaussian Blur"),
        (inspector("Dynamic Zoom"), "Dynamic Zoom"),
        (transform(Pitch=0.2), "transformationPitch"),
    ],
)
def test_the_rest_is_refused_by_name(effect, name, placed):
    with pytest.raises(InputError, match=f"'card' has an effect .*{name}"):
        placed(effect)
