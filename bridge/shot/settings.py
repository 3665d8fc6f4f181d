"""Declares every setting. The command-line flags and docs/settings.md are generated from this file.

The diffusion method first *inverts* its *sources*, the comp or the layers: it runs the sampler
backwards from them to noise. While sampling, it keeps to their motion by *injecting* their features
and attention into the model, and by *fusion*, which copies in their latents. See docs/diffusion.md.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.validation import flags_for, validating
from mvoc.bridge.base.value import Value
from mvoc.bridge.shot.methods import METHODS
from mvoc.bridge.shot.notes import Adjustments, by_frames

Ratio = Annotated[float, Field(ge=0, le=1)]
StepIndex = Annotated[int, Field(ge=0)]
StepCount = Annotated[int, Field(ge=1, le=500)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Device = Literal["auto", "cuda", "mps", "cpu"]

# The settings that the user set explicitly, by name. The rest come from the preset or defaults.
SettingOverrides = dict[str, Any]


class Settings(Value):
    method: Annotated[str, METHODS] = Field(
        default="fit", description="How to match the shot to its keys. --model implies diffusion."
    )
    look: str | None = Field(
        default=None, min_length=1, description="Reuse this earlier render's look in place of keys."
    )
    auto_key: bool = Field(
        default=False, description="With no key, match the plate's levels and guess a shadow."
    )
    adjust: Adjustments = Field(
        default_factory=dict,
        description="Overrule a value of the look, such as shadow.length or robot.shadow.length. "
        "It may be a share, and for some frames: shadow.density=50%@1010-1020.",
    )
    carry: Ratio = Field(
        default=1, description="How much to carry of what the method misses in a key; 0 for none."
    )
    finish: Literal["light", "pixels", "frame", "raw"] = Field(
        default="light",
        description="What to keep: a model's lighting near the elements (light), all of its change "
        "near them (pixels), a grade of the whole frame too (frame), or its own picture (raw).",
    )
    format: Literal["exr", "dpx", "png", "prores"] | None = Field(
        default=None, description="The comp's format; the plate's own if not given."
    )
    split: bool = Field(
        default=False, description="Also write shadow, light and ungraded passes for each element."
    )
    full_frame: bool = Field(
        default=False, description="Write each pass whole, for programs that ignore data windows."
    )
    ocio: str | None = Field(
        default=None, min_length=1, description="The OCIO config. Default: $OCIO, or built-in ACES."
    )
    view: str | None = Field(
        default=None, min_length=1, description="The OCIO view for review movies and model input."
    )
    model: str | None = Field(
        default=None, min_length=1, description="A name from `mvoc models`, or a diffusers folder."
    )
    preset: Literal["paper"] | None = Field(
        default=None, description="Use the MVOC paper's settings, resizing and raw model output."
    )
    prompt: str = Field(default="", description="Text that describes the scene to the model.")
    change: str = Field(default="", description="Text that asks for a change beyond the key's.")
    strength: dict[str, Annotated[float, Field(ge=0, le=2)]] = Field(
        default_factory=dict,
        description="How firmly a layer guides the model, 0 to 2; 1 if not given. "
        "The layer is an element's name or `plate`.",
    )
    steps: StepCount = Field(default=20, description="The number of sampling steps; 12 for Wan.")
    seed: Seed = Field(default=0, description="The random seed for the starting noise.")
    device: Device = Field(
        default="auto", description="Where the model runs; auto tries cuda, then mps, then cpu."
    )
    compile: bool = Field(
        default=False, description="Compile the model. It takes minutes, then runs faster on a GPU."
    )
    sources: Literal["comp", "layers"] = Field(
        default="comp", description="What to invert to noise: the fitted comp, or each layer."
    )
    sampler: Literal["difference", "plain"] = Field(
        default="difference", description="Generate only the key's change, or the whole picture."
    )
    resolution: int | None = Field(
        default=None,
        ge=16,
        le=4096,
        description="Generate as many pixels as a 16:9 picture this wide; by default the model's.",
    )
    window: int | None = Field(
        default=None, ge=2, le=256, description="Frames generated at once; by default the model's."
    )
    guidance: float = Field(
        default=9,
        ge=0,
        le=50,
        description="Guidance scale if there is text; 5 for Wan. Otherwise it is 1.",
    )
    negative_prompt: str = Field(default="", description="Text for what the model should avoid.")
    source_prompt: str = Field(default="", description="The prompt for inverting the sources.")
    # None stands for as many steps as `steps`.
    inversion_steps: Annotated[int, Field(ge=0, le=500)] | None = Field(
        default=0,
        description="Steps of inversion. 0 adds noise instead, which takes no model pass.",
    )
    skip_steps: StepIndex = Field(
        default=0, description="Skip this many of the first, noisiest sampling steps."
    )
    fusion_start: StepIndex = Field(
        default=0, description="The step at which fusion starts to copy in the sources' latents."
    )
    fusion_ratio: Ratio = Field(
        default=0.02, description="Share of steps with fusion. Above 0, at least one step has it."
    )
    feature_ratio: Ratio = Field(default=0.1, description="Share of steps that inject features.")
    spatial_ratio: Ratio = Field(
        default=1, description="Share of steps that inject spatial attention."
    )
    temporal_ratio: Ratio = Field(
        default=1, description="Share of steps that inject temporal attention."
    )
    first_block: Ratio = Field(
        default=0, description="Where attention injection starts in the model's blocks, 0 to 1."
    )
    last_block: Ratio = Field(
        default=1, description="Where attention injection stops in the model's blocks, 0 to 1."
    )
    inject_plate: bool = Field(
        default=False, description="Inject the plate's attention as well as the elements'."
    )
    noise_ratio: Ratio = Field(default=0, description="Share of the noise that fusion keeps.")
    noise_in_elements: bool = Field(
        default=False, description="Apply --noise-ratio inside the elements as well as outside."
    )
    fusion_offset: dict[str, StepIndex] = Field(
        default_factory=dict, description="Fuse an element's less noisy latent from N steps later."
    )

    @property
    def is_paper(self) -> bool:
        return self.preset == "paper"

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        below_steps = f"must be below --steps, which is {self.steps}"
        if self.finish == "raw" and self.preset != "paper":
            raise ValueError("--finish raw needs --preset paper")
        if self.skip_steps >= self.steps:
            raise ValueError(f"--skip-steps {below_steps}")
        if self.first_block > self.last_block:
            raise ValueError(f"--first-block must not be above --last-block, {self.last_block:g}")
        if self.fusion_start + max(self.fusion_offset.values(), default=0) >= self.steps:
            raise ValueError(f"--fusion-start plus --fusion-offset {below_steps}")
        return self


_FLAGS = flags_for(Settings.model_fields)

# These settings apply to every method. The rest apply only to methods that use a model.
GENERAL = (
    "method",
    "look",
    "auto_key",
    "adjust",
    "carry",
    "finish",
    "format",
    "split",
    "full_frame",
    "ocio",
    "view",
)
# Settings that are not listed here are shown as advanced.
EVERYDAY = (*GENERAL, "model", "preset", "prompt", "change", "strength", "steps", "seed")

# The preset lists every setting of the sampler, so that no change to a default can reach it.
PRESETS: dict[str, SettingOverrides] = {
    "paper": {
        "finish": "raw",
        "carry": 0,
        "sources": "comp",
        "sampler": "plain",
        "seed": 6,
        "steps": 50,
        "inversion_steps": 500,
        "skip_steps": 0,
        "guidance": 9,
        "negative_prompt": "Chaotic, chaotic colors,Distorted, discontinuous, Ugly, blurry, "
        "low resolution, motionless, static, disfigured, disconnected limbs, Ugly faces, "
        "incomplete arms",
        "fusion_start": 0,
        "fusion_ratio": 0.02,
        "feature_ratio": 0.1,
        "spatial_ratio": 1,
        "temporal_ratio": 1,
        "first_block": 0,
        "last_block": 1,
        "inject_plate": False,
        "noise_ratio": 0,
        "noise_in_elements": False,
    },
}
_TEXTS = ("prompt", "change", "negative_prompt")


def override(stored: SettingOverrides, flags: SettingOverrides) -> SettingOverrides:
    """Merge flags over stored settings. A setting that is a dict is merged entry by entry."""
    # --model selects diffusion, unless the chosen method already uses a model.
    if "model" in flags and not METHODS[flags.get("method", "diffusion")].needs_model:
        raise InputError(f"--method {flags['method']} uses no model. Leave out one of the two.")
    chosen = stored | flags
    for name, value in flags.items():
        if isinstance(value, dict):
            chosen[name] = by_frames([*stored.get(name, {}).items(), *value.items()])
    if "model" in flags and not METHODS[chosen.get("method", "fit")].needs_model:
        chosen["method"] = "diffusion"
    return chosen


def resolve(chosen: SettingOverrides, model_defaults: SettingOverrides | None = None) -> Settings:
    """Fill in the defaults to get a render's settings. A preset replaces the model's defaults."""
    defaults = PRESETS.get(str(chosen.get("preset")), model_defaults or {})
    if not any(map(chosen.get, ("preset", *_TEXTS))):
        # With no text there is nothing to guide towards, and guidance would double the passes.
        defaults = defaults | {"guidance": 1}
    implied = {"method": "diffusion"} if chosen.get("model") or chosen.get("preset") else {}
    with validating(flags=_FLAGS):
        settings = Settings.model_validate(implied | defaults | chosen)
    if METHODS[settings.method].needs_model:
        return settings
    # Reset the settings that the method does not use, so they cannot change the render's identity.
    general = settings.model_dump(include={*GENERAL} & chosen.keys() | {"method"})
    general["finish"] = "frame" if settings.finish == "frame" else "light"
    return Settings(**general)


def validated(chosen: SettingOverrides) -> SettingOverrides:
    """Validate overrides, and return them with their text converted to the right types."""
    preset = PRESETS.get(str(chosen.get("preset")), {})
    with validating(flags=_FLAGS):
        return Settings(**(preset | chosen)).model_dump(include=set(chosen))
