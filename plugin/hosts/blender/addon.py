"""Registers the Blender add-on: its settings, operators and the sidebar tab of each editor."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import bpy

from ... import installation
from ...compose import ACTIONS, POLL_INTERVAL_S, HostTask, key_frame, label_of
from ...host import Steps
from ...self_test import self_test
from .compositor import staging as compositor_staging
from .compositor.host import CompositorHost
from .scenes import PROGRAM_FOLDER
from .sequencer import staging as sequencer_staging
from .sequencer.host import SequencerHost
from .sequencer.strips import strips_of

_LINE_LENGTH = 44
_COMPOSITOR, _SEQUENCER = "NODE_EDITOR", "SEQUENCE_EDITOR"
# Each of these buttons gets an operator that starts a task.
_TOOLTIPS = {
    "key_this_frame": "Add this frame of the selected plate and elements as a key, to make right",
    "compose": "Render a new version of the selected plate and elements that matches the key",
    "open_panel": "Make keys and compare versions of the selected shot in mvoc's own window",
    "submit_to_farm": "Have the farm render the next version of the selected shot",
    "load_results": "Add the version of the selected shot that the farm or the panel has made",
    "self_test": "Compose a small known shot in a scene of its own, and check the result",
}


class _State:
    # This is the running task, or else the last task, whose outcome the sidebar shows.
    task: HostTask[Any] | None = None
    controls: Sequence[installation.Control] = ()


def poll() -> float | None:
    """Run one step for Blender's timer. Return the seconds until the next, or None at the end."""
    running = bool(_State.task and _State.task.poll())
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type in (_COMPOSITOR, _SEQUENCER):
                area.tag_redraw()
    return POLL_INTERVAL_S if running else None


def latest_task() -> HostTask[Any] | None:
    return _State.task


def _cancel(*_: object) -> None:
    if _State.task:
        _State.task.cancel()


def _edited_scene(context: Any) -> Any:
    own = None if _is_in(context, _COMPOSITOR) else getattr(context, "sequencer_scene", None)
    return own or context.scene


def _is_in(context: Any, editor: str) -> bool:
    return bool(context.area and context.area.type == editor)


def _steps(button: str, context: Any) -> Steps[Any]:
    """Start a button's command. Outside both editors, use the sequencer if it has any strips."""
    scene = _edited_scene(context)
    has_strips = scene.sequence_editor and len(strips_of(scene.sequence_editor))
    in_sequencer = _is_in(context, _SEQUENCER) or (has_strips and not _is_in(context, _COMPOSITOR))
    if button == "key_this_frame":
        return key_frame(CompositorHost(scene), scene.frame_current)
    if button == "self_test":
        stage = sequencer_staging.stage if in_sequencer else compositor_staging.stage
        return self_test("blender", PROGRAM_FOLDER, stage)
    return ACTIONS[button](SequencerHost(scene) if in_sequencer else CompositorHost(scene))


class _StartsTask(bpy.types.Operator):
    """An operator that starts a task. Each subclass sets `button` to a name from `_TOOLTIPS`."""

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not (_State.task and _State.task.running)

    def execute(self, context: Any) -> set[str]:
        _State.task = HostTask(_steps(self.button, context))
        # Run the first step now, so that the selection is read before it can change.
        if poll() and not bpy.app.timers.is_registered(poll):
            bpy.app.timers.register(poll)
        return {"FINISHED"}


def _operator(button: str) -> type:
    fields = {"bl_idname": f"mvoc.{button}", "bl_label": label_of(button), "button": button}
    return type(f"MVOC_OT_{button}", (_StartsTask,), {**fields, "__doc__": _TOOLTIPS[button]})


class MVOC_OT_cancel(bpy.types.Operator):
    """Stop. Finished frames are kept for the next compose"""

    bl_idname, bl_label = "mvoc.cancel", "Cancel"

    def execute(self, context: Any) -> set[str]:
        _cancel()
        return {"FINISHED"}


class _InSidebar(bpy.types.Panel):
    """A part of the mvoc tab. `_panels` makes a subclass of each part for each editor."""

    bl_region_type, bl_category = "UI", "mvoc"

    @classmethod
    def poll(cls, context: Any) -> bool:
        # Shaders and geometry nodes have the same kind of editor as the compositor.
        return (
            getattr(context.space_data, "tree_type", "CompositorNodeTree") == "CompositorNodeTree"
        )

    def draw_settings(self, context: Any, advanced: bool) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for control in _State.controls:
            if control.advanced == advanced:
                self.layout.prop(_edited_scene(context).mvoc, control.name)


class ComposePanel(_InSidebar):
    bl_label = "mvoc"

    def draw(self, context: Any) -> None:
        layout, task = self.layout, _State.task
        if task and task.running:
            layout.progress(factor=task.status.done, text=str(task))
            layout.operator("mvoc.cancel")
        else:
            if self.bl_space_type == _COMPOSITOR:
                layout.operator("mvoc.key_this_frame")
            layout.operator("mvoc.compose")
            layout.operator("mvoc.open_panel")
            farm = layout.row(align=True)
            farm.operator("mvoc.submit_to_farm")
            farm.operator("mvoc.load_results")
            report = layout.column(align=True)
            report.alert = bool(task and task.error)
            for paragraph in str(task or "").splitlines():
                for line in textwrap.wrap(paragraph, _LINE_LENGTH):
                    report.label(text=line, translate=False)
        self.draw_settings(context, advanced=False)


class AdvancedPanel(_InSidebar):
    bl_label = "Advanced"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw(self, context: Any) -> None:
        self.draw_settings(context, advanced=True)
        self.layout.operator("mvoc.self_test")


def _panels(editor: str) -> list[type]:
    name, place = f"MVOC_PT_{editor.lower()}", {"bl_space_type": editor}
    advanced = type(f"{name}_advanced", (AdvancedPanel,), place | {"bl_parent_id": name})
    return [type(name, (ComposePanel,), place), advanced]


PANELS = {editor: _panels(editor) for editor in (_COMPOSITOR, _SEQUENCER)}
_CLASSES = [*map(_operator, _TOOLTIPS), MVOC_OT_cancel, *PANELS[_COMPOSITOR], *PANELS[_SEQUENCER]]


def _property(control: installation.Control) -> Any:
    shared = {
        "name": control.label.capitalize(),
        "description": control.tooltip.rstrip("."),
        "default": control.default,
        # Leaving out the default option ANIMATABLE stops the setting from being animated.
        "options": set(),
    }
    if control.kind == "choice":
        items = [(each, each, "") for each in control.choices]
        return bpy.props.EnumProperty(items=items, **shared)
    if control.kind in ("int", "float"):
        kind = bpy.props.IntProperty if control.kind == "int" else bpy.props.FloatProperty
        return kind(min=control.lowest, max=control.highest, **shared)
    kind = bpy.props.BoolProperty if control.kind == "bool" else bpy.props.StringProperty
    return kind(**shared)


def _draw_menu(menu: Any, _context: Any) -> None:
    menu.layout.operator("mvoc.compose", text="Compose with mvoc")


def register() -> None:
    _State.controls = installation.controls()
    fields = {"__annotations__": {each.name: _property(each) for each in _State.controls}}
    settings = type("MVOC_Settings", (bpy.types.PropertyGroup,), fields)
    for each in [settings, *_CLASSES]:
        bpy.utils.register_class(each)
    bpy.types.Scene.mvoc = bpy.props.PointerProperty(type=settings)
    bpy.types.SEQUENCER_MT_strip.append(_draw_menu)
    # Cancel when another file is opened, so that the result is not added to that file.
    bpy.app.handlers.load_pre.append(bpy.app.handlers.persistent(_cancel))


def unregister() -> None:
    _cancel()
    bpy.app.handlers.load_pre.remove(_cancel)
    bpy.types.SEQUENCER_MT_strip.remove(_draw_menu)
    del bpy.types.Scene.mvoc
    settings = bpy.types.PropertyGroup.bl_rna_get_subclass_py("MVOC_Settings")
    for each in [*reversed(_CLASSES), settings]:
        bpy.utils.unregister_class(each)
