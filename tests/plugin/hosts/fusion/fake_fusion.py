"""A working model of a Fusion comp. A tool or an input that is not listed here does not exist.

Names that start with `_` are for the tests. Tables reach Python as dictionaries that count from 1.
"""

import copy
import re
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import fake_fusion_pixels as pixels
from fake_fusion_setting import Table, lua_text, parse
from support import write

_TWO, _ONE = {"Background": None, "Foreground": None}, {"Input": None}
_EXR = {f"Clip1.OpenEXRFormat.{x}Name": x[0] for x in ("Red", "Green", "Blue", "Alpha")}
_TIMING = {"GlobalIn": "GlobalStart", "GlobalOut": "GlobalEnd"}
_TIMING |= {"ClipTimeStart": "TrimIn", "ClipTimeEnd": "TrimOut"}
KINDS = {
    "Loader": {"Clip": "", "Reverse": 0, **_EXR},
    "MediaIn": {"GlobalIn": 0, "GlobalOut": 0},
    "Saver": _ONE | {"Clip": "", "OutputFormat": "TIFFFormat"},
    "MediaOut": _ONE,
    "PipeRouter": _ONE,
    "ChangeDepth": _ONE | {"Depth": 0},
    "Transform": _ONE | {"Center": {1: 0.5, 2: 0.5}},
    "BrightnessContrast": _ONE | {"Gain": 1},
    "OCIOColorSpace": _ONE | {"OCIOConfig": "", "SourceSpace": "", "OutputSpace": ""},
    "Merge": _TWO,
    "Dissolve": _TWO | {"Mix": 1},
    "ChannelBoolean": _TWO | {"Operation": 0, "ToAlpha": 3},
    "BezierSpline": {},
    "Note": {},
}


def table(items):
    return dict(enumerate(items, 1))


class Input:
    def __init__(self, name, value):
        self._name, self._value, self._source = name, value, None

    def GetConnectedOutput(self):
        return self._source

    def ConnectTo(self, output):
        self._source = output

    def _is_picture(self):
        return self._source is not None and self._source._tool._kind != "BezierSpline"

    def _at(self, frame):
        return (
            self._source._tool._curve(frame)
            if self._source and not self._is_picture()
            else self._value
        )


class Output:
    def __init__(self, tool):
        self._tool = tool

    def GetTool(self):
        return self._tool

    def GetAttrs(self):
        return {"OUTS_DataType": "Number" if self._tool._kind == "BezierSpline" else "Image"}

    def GetConnectedInputs(self):
        inputs = (each for tool in self._tool._comp._tools for each in tool._inputs.values())
        return table(each for each in inputs if each._source is self)


class Tool:
    def __init__(self, comp, kind, name):
        self._comp, self._kind, self.Name = comp, kind, name
        values = KINDS[kind] | {"Blend": 1, "Comments": ""}
        self._inputs = {each: Input(each, value) for each, value in values.items()}
        self._output, self._clip, self._data = Output(self), {}, {}
        self._place, self._is_selected, self._passes_through = (0, 0), False, False

    Blend = property(lambda self: self._inputs["Blend"])
    Mix = property(lambda self: self._inputs["Mix"])

    def GetAttrs(self):
        own = {"TOOLS_RegID": self._kind, "TOOLB_Selected": self._is_selected}
        own["TOOLB_PassThrough"] = self._passes_through
        if self._kind != "Loader" or not self._clip:
            return own
        clip = self._clip
        listed = {"ST_Clip_Name": clip["Filename"], "NT_Clip_Start": clip["GlobalStart"]}
        listed |= {"NT_Clip_End": clip["GlobalEnd"], "IT_Clip_InitialFrame": clip["StartFrame"]}
        listed |= {f"IT_Clip_{x}": float(clip[x]) for x in ("Length", "TrimIn", "TrimOut")}
        listed["BT_Clip_IsMultiFrame"] = clip["Filename"].endswith(".mov")
        return own | {f"TOOL{name}": table([value]) for name, value in listed.items()}

    def SetAttrs(self, attributes):
        self.Name = self._comp._free_name(re.sub(r"\W", "", attributes["TOOLS_Name"]))

    def GetData(self, name):
        return self._data.get(name)

    def GetInput(self, name):
        return self._inputs[name]._at(self._comp.CurrentTime) if name in self._inputs else None

    def SetInput(self, name, value):
        assert not self._comp._locks, "a value that is set under a lock may not render"
        if self._kind != "Loader" or name not in ("Clip", *_TIMING):
            self._inputs[name]._value = value
        elif name == "Clip":
            numbers = sorted(pixels.sequence_files(value)) or [-1]
            self._clip = {"Filename": value, "StartFrame": numbers[0], "Length": len(numbers)}
            self._clip |= {"TrimIn": 0, "TrimOut": len(numbers) - 1, "ExtendLast": 0}
            self.SetInput("GlobalIn", 0)
        elif name != "GlobalOut":
            clip = self._clip
            clip[_TIMING[name]] = value
            clip["GlobalEnd"] = clip["GlobalStart"] + clip["TrimOut"] - clip["TrimIn"]

    def ConnectInput(self, name, tool):
        self._inputs[name].ConnectTo(tool._output)

    def FindMainInput(self, index):
        return self._inputs.get("Input") or self._inputs.get("Background")

    def FindMainOutput(self, index):
        return None if self._kind == "Note" else self._output

    def Delete(self):
        for each in self._output.GetConnectedInputs().values():
            each.ConnectTo(self.FindMainInput(1) and self.FindMainInput(1)._source)
        self._comp._tools.remove(self)


class FlowView:
    def __init__(self, comp):
        self._comp = comp

    def GetPosTable(self, tool):
        return table(tool._place)

    def SetPos(self, tool, x, y):
        tool._place = x, y

    def Select(self, tool=None, is_selected=True):
        for each in [tool] if tool else self._comp._tools:
            each._is_selected = bool(tool) and is_selected


class Comp:
    def __init__(self, path=""):
        self._path, self._tools, self._data, self._active = path, [], {}, None
        self._locks, self._undo, self._before, self._lua = 0, [], None, []
        self.CurrentTime, self.CurrentFrame = 0.0, SimpleNamespace(FlowView=FlowView(self))

    def GetAttrs(self):
        names = {
            "COMPS_FileName": self._path,
            "COMPS_Name": Path(self._path or "Composition1").name,
        }
        return names | {"COMPN_RenderStart": 0.0, "COMPN_RenderEnd": 100.0}

    def GetPrefs(self, name):
        return {"Comp.FrameFormat.Rate": 24.0}[name]

    def GetData(self, name):
        return self._data.get(name)

    def SetData(self, name, value):
        self._data[name] = value

    def MapPath(self, path):
        return re.sub(r"^Comp:[/\\]?", lambda _: f"{Path(self._path).parent}/", path)

    def GetToolList(self, only_selected):
        return table(each for each in self._tools if each._is_selected or not only_selected)

    def FindTool(self, name):
        found = next((each for each in self._tools if each.Name == name), None)
        # Lua runs beside the script, so its work is not there at the first look.
        while self._lua:
            self._paste(self._lua.pop())
        return found

    def SetActiveTool(self, tool):
        self._active = tool

    def Lock(self):
        self._locks += 1

    def Unlock(self):
        self._locks -= 1

    def AddTool(self, kind, x, y):
        assert self._locks or kind not in ("Loader", "Saver"), "a dialog asks for the file"
        tool = self._add(kind, f"{kind}1")
        if self._active and tool.FindMainInput(1):
            tool.FindMainInput(1).ConnectTo(self._active._output)
        self._active = tool
        return tool

    def StartUndo(self, name):
        assert self._before is None
        self._before = copy.deepcopy(self._tools, {id(self): self})

    def EndUndo(self, is_kept):
        self._undo, self._before = self._undo + [self._before] * is_kept, None

    def Execute(self, lua):
        pasted = re.fullmatch(r'comp:Paste\(bmd\.readfile\(("(?:[^"\\]|\\.)*")\)\)', lua)
        self._lua.append(Path(lua_text(pasted[1])).read_text(encoding="utf-8"))

    def Render(self, options):
        saver = options["Tool"]
        assert (options["Wait"], saver.GetInput("OutputFormat")) == (True, "OpenEXRFormat")
        for frame in range(options["Start"], options["End"] + 1):
            try:
                shown = pixels.picture(saver, frame)
            except (RuntimeError, KeyError):
                return False
            write(Path(re.sub(r"\d+(?=\.exr$)", f"{frame:04d}", saver.GetInput("Clip"))), shown)
        return True

    def _free_name(self, wanted):
        names = (f"{wanted}_{number}" if number else wanted for number in count())
        return next(name for name in names if name not in {tool.Name for tool in self._tools})

    def _add(self, kind, name):
        self._tools.append(Tool(self, kind, self._free_name(name)))
        return self._tools[-1]

    def _paste(self, text):
        """Add the tools of a setting, and return its active one."""
        setting = parse(text)
        added = {name: self._add(each.kind, name) for name, each in setting["Tools"].items()}
        for name, fields in setting["Tools"].items():
            tool = added[name]
            tool._clip = dict(fields["Clips"][1]) if "Clips" in fields else {}
            tool._place = tuple(fields["ViewInfo"]["Pos"].values())
            for each, given in fields["Inputs"].items():
                if "SourceOp" in given:
                    tool.ConnectInput(each, added[given["SourceOp"]])
                else:
                    value = given["Value"]
                    tool._inputs[each]._value = value[1] if isinstance(value, Table) else value
        return added[setting["ActiveTool"]]
