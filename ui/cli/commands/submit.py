"""`mvoc submit`: sends one or more timelines to a render farm."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

import mvoc
from mvoc.bridge.api.submitting import check_dry_run
from mvoc.bridge.base.errors import InputError, MvocError, Problems
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.client.saved import merged_farm_options
from mvoc.bridge.shot.shot import unique_name
from mvoc.ui.cli.flags import options
from mvoc.ui.cli.flags.farm import farm_flags, take_farm_flags
from mvoc.ui.cli.flags.layers import take_timeline_options, timeline_flags


@click.command(cls=options.SettingsCommand)
@click.argument("timelines", metavar="SHOT...", nargs=-1, required=True, type=Path)
@options.out_flag
@farm_flags
@click.option("--dry-run", type=Path, metavar="DIR", help="Only write the job files, into DIR.")
@options.selection_flags
@timeline_flags
@options.settings_flags
def submit(timelines: tuple[Path, ...], out: Path, dry_run: Path | None, **flags: Any) -> None:
    """Render on a farm. Run it again to do only what is missing. `mvoc jobs` shows the progress.

    With several timelines, each renders into a subfolder of -o that is named after its file.
    """
    every = flags.pop("every")
    part = {name: flags.pop(name) for name in ("shot", "frames", "patch")}
    if every and any(part.values()):
        raise InputError("--all renders whole shots. Leave out --shot, --frames and --patch.")
    if part["patch"] and (len(timelines) > 1 or not part["frames"]):
        raise InputError("--patch needs --frames, the range to replace; and takes one shot.")
    check_dry_run(dry_run, out)
    farm = merged_farm_options(take_farm_flags(flags))
    shared = {"farm": farm, "options": take_timeline_options(flags), **options.take_settings(flags)}
    problems = Problems(caught=(MvocError,))
    with mvoc.connect("local") as planner:
        for timeline, name in _subfolders(timelines, out).items():
            where = {"out": out / name, "dry_run": dry_run and dry_run / name}
            kwargs: Any = shared | where | {"engine": planner, "on_progress": _show_notices}
            with problems.collect(prefix=f"{timeline}: " if name else ""):
                if every:
                    mvoc.submit_all(timeline, on_result=lambda x: click.echo(x.message), **kwargs)
                else:
                    click.echo(mvoc.submit(timeline, **part, **kwargs).message)
    problems.raise_if_any()


def _show_notices(event: mvoc.Progress | mvoc.Notice) -> None:
    if isinstance(event, mvoc.Notice):
        click.echo(event, err=True)


def _subfolders(timelines: tuple[Path, ...], out: Path) -> dict[Path, str]:
    """Name each timeline's folder within `out`. A single timeline gets `out` itself.

    The names do not depend on the order, so that submitting again finds the same folders.
    """
    paths = list({absolute(path): path for path in timelines}.values())
    if len(timelines) == 1:
        return {paths[0]: ""}
    stems = Counter(path.stem.casefold() for path in paths)
    wanted = (x.stem if stems[x.stem.casefold()] == 1 else absolute(x).parent.name for x in paths)
    names = [unique_name(name, [], reserved=()) for name in wanted]
    name, times = Counter(map(str.casefold, names)).most_common(1)[0]
    if times > 1:
        raise InputError(f"two timelines would go into {out / name}. Rename one of them.")
    return dict(zip(paths, names, strict=True))
