"""Makes files with colour tags, and works out the light that the tags mean without mvoc."""

import struct
import zlib
from contextlib import closing

import av
import numpy as np
from PIL import Image
from support import decode

from mvoc.bridge.base.errors import Problems
from mvoc.bridge.colour.spaces import LINEAR_REC709, Colours
from mvoc.bridge.media.lineup.align import line_up
from mvoc.bridge.media.lineup.specs import FootageSpec, ShotSpec
from mvoc.bridge.media.probe import probe_shot
from mvoc.engine.files.images import read_image
from mvoc.engine.files.movies import MovieReader

D50, D65 = (0.3457, 0.3585), (0.3127, 0.329)
REC709 = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, *D65)
SMPTE_C = (0.63, 0.34, 0.31, 0.595, 0.155, 0.07, *D65)
REC2020 = (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, *D65)
P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, *D65)
ADOBE = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, *D65)
PROPHOTO = (0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001, *D50)
MONITOR = (0.66, 0.33, 0.27, 0.65, 0.14, 0.08, 0.3, 0.32)
CODES = np.array([180, 110, 70])
BUILT_IN = Colours()

_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def to_d50(gamut):
    xyz = np.array([[x / y, 1, (1 - x - y) / y] for x, y in np.reshape([*gamut, *D50], (5, 2))]).T
    gains = np.diag((_BRADFORD @ xyz[:, 4]) / (_BRADFORD @ xyz[:, 3]))
    matrix = xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])
    return np.linalg.inv(_BRADFORD) @ gains @ _BRADFORD @ matrix


def in_rec709(gamut, curve=decode, codes=CODES / 255):
    """Return the light of `codes`. `curve` is a gamma, or a function from codes to light."""
    linear = curve(codes) if callable(curve) else codes**curve
    return np.linalg.solve(to_d50(REC709), to_d50(gamut) @ linear)


def pq(codes):
    """Decode SMPTE ST 2084, with 100 nits as 1."""
    power = codes ** (32 / 2523)
    return 100 * ((power - 107 / 128) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)


def light_of(path, colours=BUILT_IN):
    """Return the linear Rec.709 light that mvoc reads in a file's first pixel, and its header."""
    shot, problems = line_up(ShotSpec("s", FootageSpec(path))), Problems()
    headers = probe_shot(shot, colours, problems)
    problems.raise_if_any()
    header, file = headers[shot.plate.source], shot.plate.files()[0]
    if header.movie_frames:
        with closing(MovieReader(file)) as reader:
            image = reader.read(0)
    else:
        image = read_image(file)
    codes = image.displayed()[0, :1, :3]
    return colours.convert(codes, header.space, colours.standard(LINEAR_REC709))[0], header


def _fixed(*values):
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


def _words(values):
    return np.rint(np.clip(values, 0, 1) * 65535).astype(">u2").tobytes()


def gamma_curve(gamma):
    return b"curv" + struct.pack(">2IH", 0, 1, round(gamma * 256))


def table_curve(function):
    return b"curv" + struct.pack(">2I", 0, 1024) + _words(function(np.linspace(0, 1, 1024)))


SRGB_CURVE = b"para\0\0\0\0\0\3\0\0" + _fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)


def lut_tag(gamut, gamma, grade=lambda rgb: rgb):
    """Return an `A2B0` table: a curve, and then a cube of five points a side."""
    axis = np.linspace(0, 1, 5)
    cube = grade(np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), -1)) @ to_d50(gamut).T
    head = b"mft2\0\0\0\0\3\3\5\0" + _fixed(*np.eye(3).ravel()) + struct.pack(">2H", 256, 2)
    curves = _words(np.linspace(0, 1, 256) ** gamma) * 3
    return {b"A2B0": head + curves + _words(cube / 2) + _words([0, 1]) * 3}


def profile(gamut=None, curve=None, version=2, model=b"RGB ", tags=()):
    """Return an ICC profile whose description is misleading."""
    white = _fixed(0.9642, 1, 0.8249)
    tags = dict(tags) | {b"wtpt": b"XYZ \0\0\0\0" + white}
    tags[b"desc"] = b"desc" + struct.pack(">2I", 0, 11) + b"Display P3" + bytes(79)
    if model == b"GRAY":
        tags[b"kTRC"] = curve
    for letter, xyz in zip((b"r", b"g", b"b"), to_d50(gamut).T if gamut else (), strict=False):
        tags |= {letter + b"XYZ": b"XYZ \0\0\0\0" + _fixed(*xyz), letter + b"TRC": curve}
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, data in tags.items():
        table += struct.pack(">4s2I", name, start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    head = struct.pack(
        ">I4xB3x12s12x4s", start + len(body), version, b"mntr%bXYZ " % model, b"acsp"
    )
    return (head.ljust(68, b"\0") + white).ljust(128, b"\0") + table + body


def with_profile(path, icc, mode="RGB", **options):
    colour = tuple(CODES.tolist()) if mode == "RGB" else int(CODES[0])
    Image.new(mode, (48, 32), colour).save(path, icc_profile=icc, **options)
    return path


def iccp(icc):
    return b"name\0\0" + zlib.compress(icc, 0)


def gama(gamma):
    return struct.pack(">I", round(100_000 / gamma))


def chrm(gamut):
    return struct.pack(">8I", *(round(value * 100_000) for value in (*gamut[6:], *gamut[:6])))


def png(path, codes=CODES, **chunks):
    rows = (b"\0" + bytes(np.rint(codes).astype(np.uint8)) * 48) * 32
    header = {"IHDR": struct.pack(">2I5B", 48, 32, 8, 2, 0, 0, 0)}
    data = b"\x89PNG\r\n\x1a\n"
    for kind, body in (header | chunks | {"IDAT": zlib.compress(rows), "IEND": b""}).items():
        named = kind.encode() + body
        data += struct.pack(">I", len(body)) + named + struct.pack(">I", zlib.crc32(named))
    path.write_bytes(data)
    return path


def colour_chunks(path):
    data, start, found = path.read_bytes(), 8, {}
    while start < len(data):
        size, kind = struct.unpack_from(">I4s", data, start)
        found[kind.decode()], start = data[start + 8 : start + 8 + size], start + size + 12
    return {kind: body for kind, body in found.items() if kind in ("cICP", "iCCP", "sRGB")}


def movie(path, tags, codec="prores_ks", weights=None):
    """Write a frame of `CODES`. `tags` are the H.273 primaries, transfer and matrix."""
    red, blue = weights or {6: (0.299, 0.114), 9: (0.2627, 0.0593)}.get(tags[2], (0.2126, 0.0722))
    luma = CODES / 255 @ [red, 1 - red - blue, blue]
    chroma = (CODES[[2, 0]] / 255 - luma) / (2 - 2 * np.array([blue, red]))
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 24, width=48, height=32, pix_fmt="yuv444p10le")
        context, frame = stream.codec_context, av.VideoFrame(48, 32, "yuv444p10le")
        for each in (context, frame):
            each.color_primaries, each.color_trc, each.colorspace = tags
        for plane, code in zip(frame.planes, (64 + 876 * luma, *(512 + 896 * chroma)), strict=True):
            plane.update(np.full(plane.buffer_size // 2, round(code), np.uint16))
        file.mux([*stream.encode(frame), *stream.encode()])
    return path


def movie_tags(path):
    with av.open(str(path)) as file:
        frame = next(file.decode(video=0))
    return frame.color_primaries, frame.color_trc, frame.colorspace
