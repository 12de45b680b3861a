import pytest
from hypothesis import settings

from tests.support.certificates import strict_python  # noqa: F401
from tests.support.home_assistant import home_assistant  # noqa: F401
from tests.support.postgres import Postgres
from tests.support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--postgres", action="store_true", help="Put each world's store on PostgreSQL."
    )


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def store_url(request):
    if request.config.getoption("postgres"):
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture
async def blank(tmp_path, store_url):
    """A world that the test starts with a config of its own."""
    world = World(tmp_path / "home", store_url)
    yield world
    await world.stop()


@pytest.fixture
async def world(blank):
    return await blank.start()
