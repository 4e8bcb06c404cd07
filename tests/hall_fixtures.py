"""Fixtures that start a hall, and put it on each forge."""

import forges
import pytest
from github import GitHub
from servers import Halls


@pytest.fixture(scope="session")
def gitea():
    with forges.gitea() as new_organisation:
        yield new_organisation


@pytest.fixture
def github(tmp_path, config, monkeypatch):
    with GitHub(tmp_path / "github") as stand_in:
        config(stand_in.site.config)
        monkeypatch.setenv("MOOTHALL_FORGE_TOKEN", stand_in.site.token)
        yield stand_in


@pytest.fixture(params=["local", "gitea", "github"])
def site(request, config, monkeypatch):
    if request.param == "github":
        return request.getfixturevalue("github").site
    site = request.getfixturevalue("gitea")() if request.param == "gitea" else forges.Site()
    config(site.config)
    monkeypatch.setenv("MOOTHALL_FORGE_TOKEN", site.token)
    return site


@pytest.fixture
def halls(server):
    yield (started := Halls(server))
    for process in started.processes:
        process.kill()
        process.communicate()
