"""Stores the values that an artist dials: for the whole shot, in a key, or as a note."""

from mvoc.bridge.shot.notes import by_frames, plain_values
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.work.inpaint import has_result
from mvoc.ui.panel.model.editing import edits


def with_values(shot: Shot, frame: int, values: dict[str, float]) -> Shot:
    """Set values in the dialled key on `frame` if there is one, and otherwise on the whole shot."""
    if frame in shot.dialled_keys:
        # A value for the whole shot would overrule the key's, so hand it to the keys first.
        overruling = {x: y for x, y in plain_values(_adjust(shot)).items() if x in values}
        return edits.with_dialled_key(edits.with_values_in_keys(shot, overruling), frame, values)
    dialled = {
        keyed: {name: value for name, value in own.items() if name not in values}
        for keyed, own in shot.dialled_keys.items()
    }
    return _with_adjust(shot.replace(dialled_keys=dialled), _adjust(shot) | values)


def with_frame_keyed(shot: Shot, frame: int, is_keyed: bool) -> Shot:
    """Add a dialled key that changes nothing yet, or remove a frame's dialled values."""
    if is_keyed:
        return edits.with_dialled_key(shot, frame, {})
    return shot.replace(dialled_keys={x: y for x, y in shot.dialled_keys.items() if x != frame})


def with_note(shot: Shot, target: str, amount: str, frames: str) -> Shot:
    typed = f"{amount.strip()}@{frames}" if frames.strip() else amount
    return _with_adjust(shot, _adjust(shot) | by_frames([(target, typed)]))


def without_entry(shot: Shot, name: str) -> Shot:
    return _with_adjust(shot, {x: y for x, y in _adjust(shot).items() if x != name})


def _adjust(shot: Shot) -> dict[str, float | str]:
    return dict(shot.settings.get("adjust", {}))


def _with_adjust(shot: Shot, adjust: dict[str, float | str]) -> Shot:
    # With no key, the values change the guessed look, which a render must then guess too.
    guess = {} if has_result(shot) else {"auto_key": True}
    return edits.with_settings(shot, shot.settings | guess | {"adjust": adjust})
