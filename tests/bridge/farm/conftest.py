import pytest
from cluster import cluster


@pytest.fixture(autouse=True)
def own_account(tmp_path, monkeypatch):
    """Use an empty config and no cache, so that a farm cannot reuse a local render's inversions."""
    monkeypatch.setenv("MVOC_CONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("MVOC_CACHE_GB", "0")


@pytest.fixture(scope="session")
def slurm_conf():
    with cluster() as conf:
        yield conf


@pytest.fixture
def slurm(slurm_conf, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", slurm_conf)
