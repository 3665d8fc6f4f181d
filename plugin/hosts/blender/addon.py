"""The add-on's settings, buttons and sidebar tab."""

from __future__ import annotations

import textwrap
from collections.abc import Generator
from typing import Any

import bpy

from ... import installation
from ...compose import POLL_INTERVAL_S, Task, compose, load, open_panel, submit
from ...host import Status
from ...self_test import self_test
from .host import BlenderHost, home
from .staging import stage

_LINE_LENGTH = 44


class _Latest:
    """The task that is running, or the last one, whose outcome the tab shows."""

    task: Task[Any] | None = None


def is_running() -> bool:
    return bool(_Latest.task and _Latest.task.running)


def poll() -> float | None:
    """For Blender's timer. A script that runs with no window calls it until it returns None."""
    running = bool(_Latest.task and _Latest.task.poll())
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "SEQUENCE_EDITOR":
                area.tag_redraw()
    return POLL_INTERVAL_S if running else None


def latest() -> Task[Any] | None:
    return _Latest.task


def _start(steps: Generator[Status, None, Any]) -> set[str]:
    _Latest.task = Task(steps)
    # The first step reads the selection, as it is when the button is pressed.
    if poll() and not bpy.app.timers.is_registered(poll):
        bpy.app.timers.register(poll)
    return {"FINISHED"}


def _cancel(*_: object) -> None:
    if _Latest.task and _Latest.task.running:
        _Latest.task.cancel()


def _edited_scene(context: Any) -> Any:
    return getattr(context, "sequencer_scene", None) or context.scene


class _WhenIdle(bpy.types.Operator):
    @classmethod
    def poll(cls, context: Any) -> bool:
        return not is_running()


class MVOC_OT_compose(_WhenIdle):
    """Make the selected plate and elements follow the selected key, as a new version"""

    bl_idname, bl_label = "mvoc.compose", "Compose"

    def execute(self, context: Any) -> set[str]:
        return _start(compose(BlenderHost(_edited_scene(context))))


class MVOC_OT_open_panel(_WhenIdle):
    """Make keys and compare versions of the selected shot in mvoc's own window"""

    bl_idname, bl_label = "mvoc.open_panel", "Open panel"

    def execute(self, context: Any) -> set[str]:
        return _start(open_panel(BlenderHost(_edited_scene(context))))


class MVOC_OT_submit_to_farm(_WhenIdle):
    """Have the farm render the next version of the selected shot"""

    bl_idname, bl_label = "mvoc.submit_to_farm", "Submit to farm"

    def execute(self, context: Any) -> set[str]:
        return _start(submit(BlenderHost(_edited_scene(context))))


class MVOC_OT_load_results(_WhenIdle):
    """Add the version of the selected shot that the farm or the panel has made"""

    bl_idname, bl_label = "mvoc.load_results", "Load results"

    def execute(self, context: Any) -> set[str]:
        return _start(load(BlenderHost(_edited_scene(context))))


class MVOC_OT_self_test(_WhenIdle):
    """Compose a small known shot in a scene of its own, and check the result"""

    bl_idname, bl_label = "mvoc.self_test", "Self-test"

    def execute(self, context: Any) -> set[str]:
        return _start(self_test("blender", home(), stage))


class MVOC_OT_cancel(bpy.types.Operator):
    """Stop. Finished frames are kept for the next compose"""

    bl_idname, bl_label = "mvoc.cancel", "Cancel"

    def execute(self, context: Any) -> set[str]:
        _cancel()
        return {"FINISHED"}


class _InSidebar(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "SEQUENCE_EDITOR", "UI", "mvoc"

    def draw_settings(self, context: Any, advanced: bool) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in _SHOWN[advanced]:
            self.layout.prop(_edited_scene(context).mvoc, name)


class MVOC_PT_compose(_InSidebar):
    bl_label = "mvoc"

    def draw(self, context: Any) -> None:
        layout, task = self.layout, _Latest.task
        if task and task.running:
            layout.progress(factor=task.status.done, text=str(task))
            layout.operator("mvoc.cancel")
        else:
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


class MVOC_PT_advanced(_InSidebar):
    bl_label, bl_parent_id = "Advanced", "MVOC_PT_compose"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw(self, context: Any) -> None:
        self.draw_settings(context, advanced=True)
        self.layout.operator("mvoc.self_test")


_CLASSES = [
    MVOC_OT_compose,
    MVOC_OT_open_panel,
    MVOC_OT_submit_to_farm,
    MVOC_OT_load_results,
    MVOC_OT_self_test,
    MVOC_OT_cancel,
    MVOC_PT_compose,
    MVOC_PT_advanced,
]
# The settings' names, by whether they are advanced.
_SHOWN: dict[bool, list[str]] = {}


def _property(control: installation.Control) -> Any:
    shared = {
        "name": control.label.capitalize(),
        "description": control.tooltip.rstrip("."),
        "default": control.default,
        # Not animatable.
        "options": set(),
    }
    if control.kind == "choice":
        return bpy.props.EnumProperty(
            items=[(each, each, "") for each in control.choices], **shared
        )
    if control.kind in ("int", "float"):
        kind = bpy.props.IntProperty if control.kind == "int" else bpy.props.FloatProperty
        return kind(min=control.lowest, max=control.highest, **shared)
    return (bpy.props.BoolProperty if control.kind == "bool" else bpy.props.StringProperty)(
        **shared
    )


def _draw_menu(menu: Any, _context: Any) -> None:
    menu.layout.operator("mvoc.compose", text="Compose with mvoc")


def register() -> None:
    controls = installation.controls()
    for advanced in (False, True):
        _SHOWN[advanced] = [each.name for each in controls if each.advanced == advanced]
    fields = {"__annotations__": {each.name: _property(each) for each in controls}}
    settings = type("MVOC_Settings", (bpy.types.PropertyGroup,), fields)
    for each in [settings, *_CLASSES]:
        bpy.utils.register_class(each)
    bpy.types.Scene.mvoc = bpy.props.PointerProperty(type=settings)
    bpy.types.SEQUENCER_MT_strip.append(_draw_menu)
    # A result must not land in the next file that is opened.
    bpy.app.handlers.load_pre.append(bpy.app.handlers.persistent(_cancel))


def unregister() -> None:
    _cancel()
    bpy.app.handlers.load_pre.remove(_cancel)
    bpy.types.SEQUENCER_MT_strip.remove(_draw_menu)
    del bpy.types.Scene.mvoc
    settings = bpy.types.PropertyGroup.bl_rna_get_subclass_py("MVOC_Settings")
    for each in [*reversed(_CLASSES), settings]:
        bpy.utils.unregister_class(each)
