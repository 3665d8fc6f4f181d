"""The habits of Windows and macOS, as far as they can be imitated on any system."""

import os
from pathlib import Path

import pytest
from support import Stage, cli, run

from mvoc.bridge.base import atomic
from mvoc.bridge.base.errors import MODEL_PACKAGES


def test_everything_but_the_models_works_without_torch(tiny_model, tmp_path):
    shot = Stage(tmp_path, frames=2).shot()
    hide = f"import sys; sys.modules.update(dict.fromkeys({MODEL_PACKAGES}))"
    (tmp_path / "sitecustomize.py").write_text(hide)
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    run("render", shot, "-o", tmp_path / "fit", env=env, check=True)
    assert "Everything but the models works" in run("doctor", env=env).stdout
    refused = run("render", shot, "-o", tmp_path / "model", "--model", tiny_model, env=env)
    assert (refused.returncode, "mvoc[models]" in refused.stderr) == (1, True)


def test_a_render_ends_well_if_its_pipe_cannot_spell_the_folder(tmp_path):
    shot = Stage(tmp_path, frames=1).shot("--method", "paste")
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert run("render", shot, "-o", tmp_path / "合成", env=env).returncode == 0


def test_a_file_is_replaced_once_its_reader_has_closed_it(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "in use")] * 2, Path.replace

    def replace_unless_open(draft, path):
        if refusals:
            raise refusals.pop()
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    atomic.write_text(tmp_path / "mark", "done")
    assert [(x.name, x.read_text()) for x in tmp_path.iterdir()] == [("mark", "done")]


@pytest.mark.parametrize("host", ["resolve", "fusion"])
def test_the_app_stores_resolve_is_sent_to_the_download(host, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "Library/Containers/com.blackmagic-design.DaVinciResolveLite").mkdir(parents=True)
    cli("install", host, "--into", tmp_path / "scripts")
    assert "Blackmagic's own download" in capsys.readouterr().out
