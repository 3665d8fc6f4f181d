"""Remembers an exported result, to tell later whether anything was painted on it."""

from contextlib import closing

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.inpaint import CheckKey, KeyCheck
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.files.keys import Key

_PICTURE = "picture"


def remember_export(export_id: str, picture: Pixels) -> None:
    DiskCache().put(export_id, {_PICTURE: picture})


def check_key(work: CheckKey, reporter: Reporter) -> Done:
    job, (clip,) = work.job, work.job.shot.keys
    if (stored := DiskCache().get(work.export_id)) is None:
        return Done.with_answer(KeyCheck(is_painted=True))
    with closing(Decoder(job, reporter.notice)) as decoder:
        values = decoder.values(clip, clip.frames.first)
    cleaned = Key(job, clip, values, stored[_PICTURE], lambda *_: None).cleaned()
    return Done.with_answer(KeyCheck(is_painted=not np.array_equal(cleaned, stored[_PICTURE])))
