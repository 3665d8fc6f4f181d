import pytest
from support import Stage, job_for, report

from mvoc.bridge.models.locate import locate_model
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.kinds import PrepareModel, Render
from mvoc.engine.render.run import render


def test_a_prepared_model_renders_without_its_text_encoder(tmp_path, tiny_model, monkeypatch):
    from mvoc.engine.prepare_model import prepare_model

    monkeypatch.setenv("MVOC_CACHE", str(tmp_path / "cache"))
    reporter = Reporter(lambda _event: None)
    prepare_model(PrepareModel(model=locate_model(tiny_model), device="cpu"), reporter)
    encoder = "mvoc.engine.methods.diffusion.backbones.parts.embed_texts"
    monkeypatch.setattr(encoder, lambda *_: pytest.fail("the text encoder was loaded"))
    settings = {"model": tiny_model, "device": "cpu", "carry": 0}
    job = job_for(Stage(tmp_path, frames=2).shot(), tmp_path / "out", settings)
    render(Render(job=job), reporter)
    assert report(job.out)["model_passes"] > 0
