import pytest

from tests.helpers import git

STRIP = (
    "Strip `ANTHROPIC_API_KEY` from the subprocess environment, "
    "or the metered key is used instead of the subscription."
)
INTRO = "# warden\n\nA systemd timer starts it every ten minutes.\n\n"
OUTRO = "The settings are in `/etc/warden.toml`.\n"
WITH, WITHOUT = f"{INTRO}{STRIP}\n\n{OUTRO}", INTRO + OUTRO


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """An ordinary repository that we stand in. There is no store anywhere."""
    git(tmp_path, "init", "--initial-branch=main", "app")
    monkeypatch.chdir(tmp_path / "app")
    return tmp_path / "app"
