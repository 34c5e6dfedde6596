import pytest

from tests.support.proxy import proxy
from tests.support.service import Service
from tests.support.studies import SMALL, rows, run_study, write

SCORES = "SELECT mae_kw FROM weekly_scores WHERE study = '{}' ORDER BY floor, model, week_start"


@pytest.fixture(scope="module")
def running_service(postgres, tmp_path_factory):
    with proxy() as stand_in:
        service = Service(tmp_path_factory.mktemp("service"), postgres.new_database(), *stand_in)
        yield service
        service.close()


@pytest.fixture
def service(running_service, monkeypatch):
    """With a worker in each pool, and this process's commands pointed at it."""
    for pool in ("cpu", "gpu", "flows"):
        if pool not in running_service.workers:
            running_service.start_worker(pool)
    for name, setting in running_service.environment.items():
        monkeypatch.setenv(name, setting)
    return running_service


@pytest.fixture
def undisturbed(tmp_path, monkeypatch):
    """Asserts that a study's stored scores are those of a run with no service."""

    def check(study, name, **settings):
        found = [row[-1] for row in rows(SCORES.format(name))]
        with monkeypatch.context() as patch:
            patch.delenv("NITLM_DATABASE_URL", raising=False)
            run_study(study, name=name, **settings)
            expected = [row[-1] for row in rows(SCORES.format(name))]
        assert expected
        assert found == pytest.approx(expected, rel=1e-6)

    return check


@pytest.fixture
def study(tmp_path, request):
    """Two floors that no other test has simulated."""
    floors = SMALL.replace("}]", "}, { level = 5, area_m2 = 90 }]")
    return write(tmp_path, floors.replace('"B"', f'"{request.node.name[5:30]}"'))
