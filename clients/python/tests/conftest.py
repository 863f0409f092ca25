import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from hosts import FakeChild, FakeServer, RealHost
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def kit():
    return Path(os.environ["HOOKWALL_E2E_KIT"])


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory, kit):
    """One folder for all real hosts, so that each plugin is compiled once."""
    home = tmp_path_factory.mktemp("hookwall")
    shutil.copy(kit / "probe.wasm", home)
    return home


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Each test works in an empty folder, as a user with an empty home."""
    for name in ("home", "the project"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "the project")
    return Path.cwd()


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(params=["child", "http"])
def transport(request):
    return request.param


@pytest.fixture(params=["plain", "asyncio"])
def mode(request):
    return request.param


@pytest.fixture
def host(kit, shared_home, tmp_path, transport, cleanup):
    return RealHost(kit / "bin/hookwall", shared_home, tmp_path, transport, cleanup)


@pytest.fixture
def child(tmp_path, cleanup):
    return FakeChild(tmp_path, cleanup)


@pytest.fixture
def server(cleanup):
    return FakeServer(cleanup)
