"""Makes footage and reads results without the product's own readers and writers."""

import json
import os
import shutil
import subprocess
import sys
import time
from hashlib import sha256
from pathlib import Path

import av
import cv2
import numpy as np
import OpenImageIO as oiio
import psutil
import PyOpenColorIO as ocio
import pytest
from hypothesis import settings

from mvoc.bridge.job.prepare import prepare_job
from mvoc.bridge.models.locate import locate_model
from mvoc.bridge.timeline.read import read_timeline
from mvoc.ui.cli.main import mvoc

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/stored"
PARITY_MODEL = ROOT / "tests/parity/model"
MVOC = str(Path(sys.executable).with_name("mvoc"))

DISC = (9 - np.hypot(*np.ogrid[-16:16, -24:24])).clip(0, 3)[..., None] / 3
WHITE, NOTHING = np.ones((32, 48, 3)), np.zeros((32, 48, 4))

_CODEC_OPTIONS = {
    "libx264": {"crf": "4", "g": "12"},
    "libx265": {"crf": "4", "x265-params": "log-level=none"},
    "dnxhd": {"profile": "dnxhr_hq"},
}

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def exhaustive(*cases):
    """Return these cases of a parametrized test, marked so that only `make test-all` runs them."""
    rows = (case if isinstance(case, tuple) else (case,) for case in cases)
    return [pytest.param(*row, marks=pytest.mark.exhaustive) for row in rows]


def unavailable(reason, **options):
    """Skip the test, or fail it in CI, where everything should be available."""
    pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason, **options)


def provided(variable, what):
    return os.environ.get(variable) or unavailable(f"needs {what}, named by ${variable}")


def run(*args, **options):
    """Run the installed `mvoc` command in a new process."""
    return subprocess.run([MVOC, *map(str, args)], capture_output=True, text=True, **options)


def fetch_sam():
    """Download the SAM 2.1 model. The test is `unavailable` if the download fails."""
    if (fetched := run("models", "--fetch", "sam2.1-tiny")).returncode:
        unavailable(f"needs to download SAM 2.1: {fetched.stderr}")


def cli(*args):
    """Run the command line in this process, which is quicker and lets a test catch its errors."""
    mvoc.main([str(arg) for arg in args], standalone_mode=False)


def job_for(shot, out, settings, frames=None, options=None, locate=locate_model):
    """Prepare the job of a one-shot timeline, for tests that go below the API."""
    timeline = read_timeline(shot, options)
    return prepare_job(timeline, timeline.cut(), out, settings, frames, locate)


def alive(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if running(process)]


def wait_for(condition, timeout_s=60, every_s=0.01):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(every_s)


def results(out):
    """Return a digest of each file, but only the fields of render.json that hold no timings."""
    files = (path for path in out.rglob("*") if path.is_file())
    digests = {
        path.relative_to(out).as_posix(): sha256(path.read_bytes()).digest() for path in files
    }
    if "render.json" in digests:
        told = report(out)
        digests["render.json"] = [
            told[name] for name in ("identity", "frames", "settings", "notices")
        ]
    return {name: digest for name, digest in digests.items() if not name.startswith(".mvoc")}


def put_aside(out):
    """Return a render's `results` and delete its folder, so that it can be rendered again."""
    found = results(out)
    shutil.rmtree(out)
    return found


def encode(linear):
    x = np.clip(linear, 0, 1)
    return np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055).astype(np.float32)


def decode(srgb):
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def write(path, pixels, depth=None, origin=None, display=None, channels=None, **attributes):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.ascontiguousarray(np.atleast_3d(pixels), np.float32)
    height, width, count = pixels.shape
    spec = oiio.ImageSpec(
        width, height, count, depth or ("half" if path.suffix.lower() == ".exr" else "uint8")
    )
    if channels:
        spec.channelnames, spec.alpha_channel = channels, -1
    if origin:
        (spec.x, spec.y), (spec.full_width, spec.full_height) = origin, display
    spec.attribute("oiio:UnassociatedAlpha", int(path.suffix == ".png"))
    # With no date in them, equal pictures make equal files, whose solved scene is cached.
    for name, value in ({"DateTime": ""} | attributes).items():
        spec.attribute(name, value)
    file = oiio.ImageOutput.create(str(path))
    assert file.open(str(path), spec), file.geterror()
    assert file.write_image(pixels)
    file.close()
    return path


def read(path):
    """Return an image's pixels over its display window and any overscan."""
    image = oiio.ImageBuf(str(path))
    roi = oiio.union(image.roi, image.roi_full)
    pixels = image.get_pixels(oiio.FLOAT, roi)
    assert not image.has_error, image.geterror()
    return pixels


def read_linear(path):
    return read(path) if path.suffix.lower() == ".exr" else decode(read(path))


def read_pass(out, name, frame):
    (path,) = (out / name).glob(f"{Path(name).name}.{frame:04d}.*")
    return read_linear(path)


def report(out):
    return json.loads((out / "render.json").read_text(encoding="utf-8"))


def write_movie(
    path,
    frames,
    codec="libx264",
    layout="yuv444p",
    rate=24,
    tags=None,
    times=None,
    turn=None,
    timecode=None,
):
    with av.open(str(path), "w") as movie:
        stream = movie.add_stream(codec, rate, _CODEC_OPTIONS.get(codec, {}))
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = layout
        if timecode:
            stream.metadata["timecode"] = timecode
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        matrix, levels = tags or ("ITU601", "MPEG")
        if tags:
            stream.codec_context.colorspace = {"ITU709": 1, "ITU601": 6}[matrix]
            stream.codec_context.color_range = {"MPEG": 1, "JPEG": 2}[levels]
        for index, pixels in enumerate(frames):
            codes = np.rint(pixels * 255).astype(np.uint8)
            frame = av.VideoFrame.from_ndarray(codes, "rgba" if codes.shape[2] == 4 else "rgb24")
            frame = frame.reformat(format=layout, dst_colorspace=matrix, dst_color_range=levels)
            if not tags:
                frame.colorspace = 2
            frame.pts = times[index] if times else index
            movie.mux(stream.encode(frame))
        movie.mux(stream.encode())
    return path


def read_movie(path):
    with av.open(str(path)) as movie:
        return [np.float32(x.to_ndarray(format="rgb24") / 255) for x in movie.decode(video=0)]


def over(element, ground):
    return element[..., :3] + ground * (1 - element[..., 3:])


def assert_passes_rebuild(out, frame, plate, atol=1e-4, plate_atol=0):
    """Assert that the passes rebuild the comp, and that the plate is unchanged outside `effect`."""
    rebuilt = plate * read_pass(out, "shadow", frame) + read_pass(out, "light", frame)
    for name in report(out)["elements"]:
        rebuilt = over(read_pass(out, f"element/{name}", frame), rebuilt)
    comp, shadow = read_pass(out, "comp", frame), read_pass(out, "shadow", frame)
    np.testing.assert_allclose(rebuilt, comp, rtol=2e-3, atol=atol)
    assert 0 <= shadow.min() <= shadow.max() <= 1
    untouched = read_pass(out, "effect", frame)[..., 0] == 0
    np.testing.assert_allclose(comp[untouched], plate[untouched], rtol=0, atol=plate_atol)


class Stage:
    """A grainy plate with boxes that walk across it, and the truth: graded, with cast shadows."""

    GRADE = np.float32([0.8, 0.65, 0.5])

    def __init__(self, folder, frames=4, elements=1, size=(96, 64), first=1001):
        self.folder, self.size = folder, size
        self.frames = range(first, first + frames)
        self.names = [f"box{index}" for index in range(elements)]
        for frame in self.frames:
            write(folder / f"plate/plate.{frame:04d}.exr", self.plate(frame))
            for name in self.names:
                write(folder / f"{name}/{name}.{frame:04d}.exr", self.element(name, frame))

    def plate(self, frame):
        grain = np.random.default_rng(abs(frame)).normal(0, 0.01, (*self.size[::-1], 3))
        return np.add(grain, [0.35, 0.4, 0.3]).astype(np.float16).astype(np.float32)

    def box(self, name, frame):
        """Return an element's left, top, right and bottom."""
        index, (width, height) = self.names.index(name), self.size
        left = width // 10 + index * width // 5 + 2 * abs((frame - self.frames[0] + 10) % 20 - 10)
        return left, height // 3, left + width // 12, height // 3 + height // 5

    def element(self, name, frame):
        left, top, right, bottom = self.box(name, frame)
        rgba = np.zeros((*self.size[::-1], 4), np.float32)
        rgba[top:bottom, left:right] = [0.75, 0.5, 0.25, 1]
        rgba[top : top + 3, left:right] = [0.25, 0.5, 0.875, 1]
        rgba[top:bottom, left] *= 0.5
        return rgba

    def paste(self, frame):
        comp = self.plate(frame)
        for name in self.names:
            comp = over(self.element(name, frame), comp)
        return comp

    def truth(self, frame, darkening=0.6):
        cover = np.zeros(self.size[::-1], np.float32)
        for name in self.names:
            foot = self.box(name, frame)[3]
            lay_down = np.float32([[1, -0.6, 0.6 * foot], [0, -0.7, 1.7 * foot - 1]])
            cover = np.maximum(
                cover, cv2.warpAffine(self.element(name, frame)[..., 3], lay_down, self.size)
            )
        comp = self.plate(frame) * (1 - darkening * cv2.GaussianBlur(cover, (0, 0), 1)[..., None])
        for name in self.names:
            comp = over(self.element(name, frame) * [*self.GRADE, 1], comp)
        return comp

    def shot(self, *flags, keys=None, name="shot"):
        """Write a shot. `keys` maps frames to files or linear pictures.

        The default key is the truth on the first frame.
        """
        args = ["--plate", self.folder / "plate"]
        for element in self.names:
            args += ["--element", self.folder / element]
        for frame, key in (
            {self.frames[0]: self.truth(self.frames[0])} if keys is None else keys
        ).items():
            path = (
                key
                if isinstance(key, Path)
                else write(self.folder / f"{name}_key_{frame}.exr", key)
            )
            args += ["--key", path, "--key-frame", frame]
        cli("new", self.folder / f"{name}.otio", *args, *flags)
        return self.folder / f"{name}.otio"


def write_lut_config(folder, name, lut=None):
    """Write an OCIO config whose view uses the LUT `name`, and write that LUT at `lut` if given."""
    config = ocio.Config.CreateFromFile("ocio://cg-config-latest")
    shown = ocio.ColorSpace(name="graded", fromReference=ocio.FileTransform(str(name)))
    config.addColorSpace(shown)
    config.addDisplayView("monitor", "show", "graded")
    config.setActiveDisplays("monitor")
    config.setActiveViews("show")
    config.addEnvironmentVar("SHOT", "none")
    if lut:
        config.setSearchPath(str(lut.parent))
        lut.parent.mkdir(parents=True, exist_ok=True)
        lut.write_text("LUT_1D_SIZE 3\n0 0 0\n0.8 0.7 0.6\n1 1 1\n")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.ocio").write_text(config.serialize())
    return folder / "config.ocio"
