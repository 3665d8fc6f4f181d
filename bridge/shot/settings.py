"""Declares every setting. The command-line flags and the reference page are generated from it."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from mvoc.bridge.base.errors import InputError, validating
from mvoc.bridge.base.value import Value
from mvoc.bridge.shot.methods import METHODS

Ratio = Annotated[float, Field(ge=0, le=1)]
StepIndex = Annotated[int, Field(ge=0)]
StepCount = Annotated[int, Field(ge=1, le=500)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Device = Literal["auto", "cuda", "mps", "cpu"]

# The settings that the user set explicitly, by name. The rest come from the preset or defaults.
SettingOverrides = dict[str, Any]


class Settings(Value):
    method: Annotated[str, METHODS] = Field(
        default="fit", description="How the keys reach the other frames. --model selects diffusion."
    )
    look: str | None = Field(
        default=None, min_length=1, description="An earlier render, whose look stands in for keys."
    )
    auto_key: bool = Field(
        default=False, description="With no key: the plate's own light and a soft contact shadow."
    )
    adjust: dict[str, float] = Field(
        default_factory=dict,
        description="Overrule a value of the look, such as shadow.length or robot.shadow.length.",
    )
    format: Literal["exr", "dpx", "png", "prores"] | None = Field(
        default=None, description="The comp's format; the plate's own if not given."
    )
    split: bool = Field(
        default=False, description="Also write each element's own shadow, light and ungraded self."
    )
    ocio: str | None = Field(
        default=None, min_length=1, description="The colour config; else $OCIO; else built-in ACES."
    )
    view: str | None = Field(
        default=None, min_length=1, description="The config's view for reviews and for the model."
    )
    model: str | None = Field(
        default=None, min_length=1, description="A name from `mvoc models`, or a diffusers folder."
    )
    preset: Literal["paper"] | None = Field(
        default=None, description="The authors' behaviour: their settings, resizing, raw picture."
    )
    prompt: str = Field(default="", description="What the scene shows.")
    change: str = Field(default="", description="What should change, besides what the key shows.")
    strength: dict[str, Annotated[float, Field(ge=0, le=2)]] = Field(
        default_factory=dict,
        description="How firmly a layer guides the model, 0 to 2; 1 if not given. "
        "The layer is an element's name or `plate`.",
    )
    finish: Literal["light", "pixels", "frame", "raw"] = Field(
        default="light", description="How much of the model's change is kept."
    )
    steps: StepCount = Field(default=20, description="Sampling steps.")
    seed: Seed = Field(default=0, description="Seeds the starting noise.")
    device: Device = Field(
        default="auto", description="Where the model runs; auto takes the first that is present."
    )
    compile: bool = Field(
        default=False, description="Compile the model: minutes once, for quicker passes on a GPU."
    )
    sources: Literal["comp", "layers"] = Field(
        default="comp", description="Invert the pasted comp once, or each layer on its own."
    )
    sampler: Literal["difference", "plain"] = Field(
        default="difference", description="Sample only what the edit changes, or the whole picture."
    )
    resolution: int | None = Field(
        default=None,
        ge=16,
        le=4096,
        description="Generate the pixel count of a 16:9 picture this wide; else the model's own.",
    )
    window: int | None = Field(
        default=None,
        ge=2,
        le=256,
        description="Frames generated at once; the model's own if not given.",
    )
    guidance: float = Field(default=9, ge=0, le=50, description="Classifier-free guidance scale.")
    negative_prompt: str = Field(default="", description="What guidance steers away from.")
    source_prompt: str = Field(default="", description="The text that sources are inverted with.")
    inversion_steps: StepCount | None = Field(
        default=None, description="Inversion steps; as many as sampling steps if not given."
    )
    skip_steps: StepIndex = Field(
        default=0, description="Sampling steps left out at the noisy end."
    )
    fusion_start: StepIndex = Field(
        default=0, description="Steps taken before latent fusion begins."
    )
    fusion_ratio: Ratio = Field(
        default=0.02, description="Share of steps that fuse latents; at least one unless it is 0."
    )
    feature_ratio: Ratio = Field(default=0.1, description="Share of steps that inject features.")
    spatial_ratio: Ratio = Field(
        default=1, description="Share of steps that inject spatial attention."
    )
    temporal_ratio: Ratio = Field(
        default=1, description="Share of steps that inject temporal attention."
    )
    first_block: Ratio = Field(
        default=0, description="Inject attention from this share of the way through the blocks."
    )
    last_block: Ratio = Field(
        default=1, description="Stop injecting attention at this share of the blocks."
    )
    inject_plate: bool = Field(
        default=False, description="Inject the plate's attention as well as the elements'."
    )
    noise_ratio: Ratio = Field(default=0, description="Share of the noise that fusion keeps.")
    noise_in_elements: bool = Field(
        default=False, description="Keep fusion's noise inside the elements too."
    )
    fusion_offset: dict[str, StepIndex] = Field(
        default_factory=dict, description="Fuse an element from a latent this many steps cleaner."
    )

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


# These settings apply to every method. The rest apply only to methods that use a model.
GENERAL = ("method", "look", "auto_key", "adjust", "format", "split", "ocio", "view")
# Settings that are not listed here are shown as advanced.
EVERYDAY = (*GENERAL, "model", "preset", "prompt", "change", "strength", "finish", "steps", "seed")

PRESETS: dict[str, SettingOverrides] = {
    "paper": {
        "finish": "raw",
        "sampler": "plain",
        "seed": 6,
        "steps": 50,
        "inversion_steps": 500,
        "negative_prompt": "Chaotic, chaotic colors,Distorted, discontinuous, Ugly, blurry, "
        "low resolution, motionless, static, disfigured, disconnected limbs, Ugly faces, "
        "incomplete arms",
    },
}


def override(stored: SettingOverrides, flags: SettingOverrides) -> SettingOverrides:
    """Merge flags over a shot's stored settings. Per-layer settings are merged layer by layer."""
    if "model" in flags and not METHODS[flags.get("method", "diffusion")].needs_model:
        raise InputError(f"--method {flags['method']} uses no model. Leave out one of the two.")
    chosen = stored | flags
    for name, value in flags.items():
        if isinstance(value, dict):
            chosen[name] = stored.get(name, {}) | value
    if "model" in flags and not METHODS[chosen.get("method", "fit")].needs_model:
        chosen["method"] = "diffusion"
    return chosen


def resolve(chosen: SettingOverrides, model_defaults: SettingOverrides | None = None) -> Settings:
    """Fill in the defaults to get a render's settings. A preset replaces the model's defaults."""
    defaults = PRESETS.get(str(chosen.get("preset")), model_defaults or {})
    implied = {"method": "diffusion"} if chosen.get("model") or chosen.get("preset") else {}
    with validating("settings"):
        settings = Settings.model_validate(implied | defaults | chosen)
    if METHODS[settings.method].needs_model:
        return settings
    # Settings that the method does not use must not change the render's identity.
    return Settings(**settings.model_dump(include={*GENERAL}))


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def validated(chosen: SettingOverrides) -> SettingOverrides:
    """Validate overrides, and return them with their text converted to the right types."""
    preset = PRESETS.get(str(chosen.get("preset")), {})
    with validating("settings"):
        return Settings(**(preset | chosen)).model_dump(include=set(chosen))
