"""Seeded property tests for frame arithmetic, paths, compositing identities and the protocol."""

import ntpath
import posixpath
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentimelineio.opentime import RationalTime, to_timecode
from support import seeded, write

from mvoc.bridge.base import timecode
from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.frames import FrameRange, frame_runs
from mvoc.bridge.base.paths import url_to_path
from mvoc.bridge.media.lineup.align import line_up
from mvoc.bridge.media.lineup.specs import ElementSpec, FootageSpec, ShotSpec
from mvoc.bridge.protocol import messages
from mvoc.bridge.shot.footage import Movie, Sequence, Still
from mvoc.bridge.shot.placement import Placement
from mvoc.bridge.shot.shot import Clip, Element, Shot, unique_name
from mvoc.bridge.timeline.document import from_text
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.bridge.timeline.read import parse_timeline
from mvoc.bridge.timeline.write import shot_as_otio
from mvoc.engine.methods.diffusion.windows.plan import WindowSize, plan_windows, window_weights
from mvoc.engine.pixels.geometry import placement_matrix, warped
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes
from mvoc.engine.service.job_queue import JobQueue

ranges = st.builds(FrameRange.starting, st.integers(-50, 2000), st.integers(1, 90))
names = st.text("aZ é合%20#?[]$;'\"&+", min_size=1, max_size=10)
seeds = st.integers(0, 2**31)


@seeded
@given(ranges)
def test_a_range_reads_back_from_its_text(frames):
    assert FrameRange.parse(str(frames)) == frames


@seeded
@given(st.sets(st.integers(-20, 20)))
def test_runs_hold_every_frame_once_and_never_touch(frames):
    found = frame_runs(frames)
    assert [frame for run in found for frame in run.numbers] == sorted(frames)
    assert all(run.last + 1 not in frames for run in found)


@seeded
@given(
    st.integers(0, 2_000_000),
    st.integers(0, 50_000),
    st.sampled_from([(24, 1), (25, 1), (30000, 1001), (60000, 1001)]),
)
def test_timecode_counts_as_opentimelineio_does(start, frames, ratio):
    rate = Fraction(*ratio)
    first, last = (
        to_timecode(RationalTime(n, float(rate)), float(rate), ratio[1] > 1)
        for n in (start, start + frames)
    )
    assert timecode.add_frames(first, frames, rate) == last
    assert timecode.unpack(timecode.pack(last, rate), rate) == last


@seeded
@given(st.integers(0, 2), st.integers(-1, 1), st.integers(1, 3), st.sampled_from([1001, 1003, 7]))
def test_lining_up_pairs_the_right_source_with_each_frame(
    tmp_path_factory, trim, offset, count, first
):
    folder = tmp_path_factory.mktemp("lineup")
    for name, numbers in (("p", range(1001, 1007)), ("e", range(first, first + count + 3))):
        for number in numbers:
            write(folder / name / f"{name}.{number:04d}.exr", np.ones((2, 2, 4)))
    element = ElementSpec(str(folder / "e"), offset=offset)
    frames = FrameRange(first=1001 + trim, last=1006)
    clip = (
        line_up(ShotSpec("s", FootageSpec(str(folder / "p")), [element], frames=frames))
        .elements[0]
        .clip
    )
    start = (first if first > 1000 else 1001) + offset
    expected = {start + n: first + n for n in range(count + 3) if start + n in frames}
    assert {frame: clip.source_frame(frame) for frame in clip.frames.numbers} == expected


@seeded
@given(names, names)
def test_a_path_survives_as_url_and_bare(folder, name):
    path = Path.cwd() / folder / f"{name}.exr"
    assert url_to_path(path.as_uri()) == url_to_path(str(path)) == path


@seeded
@given(st.lists(st.text(max_size=80) | st.sampled_from(["a", "A", "plate", "../a"]), max_size=6))
def test_element_names_are_safe_and_distinct(wanted):
    taken = []
    for name in wanted:
        taken.append(unique_name(name, taken))
        clip = Clip(footage=Still(path=Path("a.exr")), frames=FrameRange.starting(1, 1))
        assert Element(name=taken[-1], clip=clip).name == (Path("out") / taken[-1]).name
    assert len({name.casefold() for name in [*taken, "plate"]}) == len(wanted) + 1


@seeded
@given(
    ranges,
    st.data(),
    names,
    st.sampled_from([Fraction(24), Fraction(24000, 1001), Fraction(30000, 1001), Fraction(25, 2)]),
)
def test_a_shot_reads_back_from_its_timeline(frames, data, name, rate):
    folder = Path.cwd() / name
    inside = st.integers(frames.first, frames.last)
    first, last = sorted([data.draw(inside), data.draw(inside)])
    part = FrameRange(first=first, last=last)
    numbered = Sequence(folder=folder, prefix=f"{name}.", padding=4, suffix=".exr")
    element = Element(
        name="a",
        clip=Clip(
            footage=Movie(path=folder / "a.mov"),
            frames=part,
            source_start=data.draw(st.integers(0, 99)),
        ),
        matte=Clip(footage=numbered, frames=part, source_start=data.draw(st.integers(-9, 99))),
        placement=Placement(pivot=(3, 4.5), x={first: 1.25, last: -2}),
    )
    shot = Shot(
        name=name,
        rate=rate,
        plate=Clip(footage=numbered, frames=frames, source_start=frames.first),
        elements=(element,),
        keys=(Clip(footage=Still(path=folder / "k.png"), frames=FrameRange.starting(last, 1)),),
        settings={"prompt": name, "strength": {"a": 0.5}},
    )
    timeline = from_text(shot_as_otio(shot, Path("/elsewhere")))
    (cut,) = parse_timeline(timeline, Path("s.otio"), TimelineOptions()).cuts
    assert (cut.shot, cut.position.start, cut.faults) == (shot, 0, [])


@seeded
@given(seeds, st.integers(0, 3))
def test_a_change_added_to_passes_is_added_to_their_comp(seed, count):
    rng = np.random.default_rng(seed)
    plate, change = rng.normal(size=(2, 5, 7, 3)).astype(np.float32)
    alphas = rng.choice(np.float32([0, 0.3, 1]), (count, 5, 7, 1))
    elements = {str(i): np.dstack([plate[::-1] * alpha, alpha]) for i, alpha in enumerate(alphas)}
    layers = Layers(1, plate, elements)
    changed = Passes.pasted(layers).plus(change * (plate > 0))
    comp, untouched = changed.comp(plate), ~changed.effect
    np.testing.assert_allclose(comp, layers.paste() + change * (plate > 0), atol=1e-5)
    np.testing.assert_array_equal(comp[untouched], plate[untouched])


@seeded
@given(st.floats(-15, 15), st.floats(-15, 15), st.floats(0.3, 1.8), st.floats(-360, 360))
def test_placement_moves_the_pivot_and_scales_the_area(x, y, scale, turn):
    square = np.zeros((60, 80), np.float32)
    square[20:40, 30:50] = 1
    placement = Placement(pivot=(40, 30), x={1: x}, y={1: y}, scale={1: scale}, rotate={1: turn})
    placed = warped(square, placement_matrix(placement, 1, 60, 90, 1), (100, 90))[::-1]
    rows, columns = np.indices(placed.shape) + 0.5
    assert placed.sum() == pytest.approx(400 * scale**2, rel=0.08)
    centre = [np.average(axis, weights=placed) for axis in (columns, rows)]
    assert centre == pytest.approx([40 + x, 30 + y], abs=0.6)


@seeded
@given(ranges, st.data(), st.integers(2, 20), st.sampled_from([1, 4]))
def test_windows_cover_every_frame_and_start_from_something_known(frames, data, length, step):
    keys = data.draw(
        st.lists(st.integers(frames.first, frames.last), min_size=1, max_size=4, unique=True)
    )
    earlier, size = {}, WindowSize(length, -(-length // 4), lambda x: x + (1 - x) % step)
    for window in plan_windows(frames, keys, size):
        assert len(window.frames) <= length
        assert window.frames[0] in (earlier[window.after].frames if window.after else keys)
        assert window.name not in earlier
        earlier[window.name] = window
    weights = window_weights(list(earlier.values()))
    assert sorted(weights) == list(frames.numbers)
    assert all(sum(shares.values()) == pytest.approx(1) for shares in weights.values())
    assert all(earlier[name].key == key for key in keys for name in weights[key])


@seeded
@given(st.text(), st.floats(0, 1), st.none() | st.floats(0, 1e9), st.binary())
def test_replies_cross_the_wire_unchanged(text, done, left, payload):
    progress = messages.Progress(stage=text, done=done, seconds_left=left)
    events, failed = [progress, messages.Notice(text=text)], messages.Failed(message=text)
    news = messages.JobUpdate(
        job="a", ahead=0, events=events, serial=1, outcome=failed, payload=payload
    )
    assert messages.decode(messages.encode(news), messages.REPLIES) == news
    # A worker sends each of these as one line, so none may contain a newline.
    assert all("\n" not in each.model_dump_json() for each in (*events, failed))


@seeded
@given(st.integers(0, 40), st.binary(min_size=1, max_size=4))
def test_a_mangled_request_is_read_or_explained(position, junk):
    version, body, payload = messages.encode(messages.Cancel(id="abc", job="def"))
    with suppress(MvocError):
        request = messages.decode(
            [version, body[:position] + junk + body[position:], payload], messages.REQUESTS
        )
        assert isinstance(request, messages.Cancel)


_SEGMENTS = st.sampled_from(["a", "b.exr", "..", ".", "", "...", ".. ", "C:", "c\\..", "é"])


@seeded
@given(st.lists(_SEGMENTS, min_size=1, max_size=4).map("/".join))
def test_a_name_in_the_store_stays_below_it_on_any_system(name):
    with suppress(ValueError):
        taken = messages.Get(name=name, offset=0).name
        for system, top in ((posixpath, "/store"), (ntpath, "D:\\store")):
            assert system.normpath(system.join(top, taken)).startswith(top + system.sep)


@seeded
@given(st.lists(st.sampled_from(["anna", "ben", "cy"]), max_size=12))
def test_artists_take_turns_and_each_keeps_their_own_order(artists):
    jobs = JobQueue(log=lambda _text: None)
    for number, artist in enumerate(artists):
        jobs.submit(
            messages.Submit(title=f"{number:02d}", quick=False, payload=b"%d" % number),
            artist,
            artist,
        )
    served = []
    while waiting := jobs.waiting("render"):
        jobs.start(waiting[0])
        served.append(waiting[0])
        turns = Counter(order.artist for order in served)
        assert all(turns[order.artist] >= turns[served[-1].artist] - 1 for order in waiting[1:])
    assert len(served) == len(artists)
    for artist in artists:
        titles = [order.title for order in served if order.artist == artist]
        assert titles == sorted(titles)
