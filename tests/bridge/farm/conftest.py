import pytest
from cluster import cluster


@pytest.fixture(autouse=True)
def own_account(tmp_path, monkeypatch):
    """With no cache either, or a farm's windows would start from the local render's inversions."""
    monkeypatch.setenv("MVOC_CONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("MVOC_CACHE_GB", "0")


@pytest.fixture(scope="session")
def slurm_conf():
    with cluster() as conf:
        yield conf


@pytest.fixture
def slurm(slurm_conf, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", slurm_conf)
