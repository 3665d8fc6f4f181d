"""Print `docs/settings.md` from the declaration in `bridge/settings.py`."""

from mvoc.bridge.models.catalogue import PROFILES, WAN_SETTINGS
from mvoc.bridge.models.locate import MINI, locate_model
from mvoc.bridge.shot.settings import EVERYDAY, PRESETS, Settings, flag
from mvoc.ui.cli.flags.fields import metavar

INTRODUCTION = """\
# Settings

<!-- Made by: python scripts/make_settings_page.py > docs/settings.md -->

`mvoc new` stores these in the shot, and `mvoc render` overrides them for one render. What neither
gives comes from the preset if there is one, else from the model's defaults, else from this page.
All from `--model` on belong to [diffusion](diffusion.md).
"""


def table(names: list[str]) -> str:
    lines = ["| Flag | Default | Meaning |", "|---|---|---|"]
    for name in names:
        field = Settings.model_fields[name]
        value = "" if field.annotation is bool else f" {metavar(field)}".replace("|", "\\|")
        default = "" if field.default in (None, "") or field.default_factory else field.default
        lines.append(f"| `{flag(name)}{value}` | {default} | {field.description} |")
    return "\n".join(lines)


def listed(title: str, choices: dict[str, object]) -> str:
    return "\n".join(
        [f"## {title}\n", *(f"- `{flag(n)}`: {value}" for n, value in choices.items())]
    )


def page() -> str:
    advanced = [name for name in Settings.model_fields if name not in EVERYDAY]
    sections = [
        f"{INTRODUCTION}\n{table(list(EVERYDAY))}",
        f"## Advanced\n\n{table(advanced)}",
        listed("What `--preset paper` sets", PRESETS["paper"]),
        listed("What a Wan model sets", WAN_SETTINGS),
        listed("What `--model i2vgen-xl` sets", PROFILES["i2vgen-xl"].settings),
        listed("What `--model mini` sets", locate_model(MINI).profile.settings),
    ]
    return "\n\n".join(sections)


if __name__ == "__main__":
    print(page())
