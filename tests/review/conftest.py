import pytest

from tests.helpers import ABOUT_BACKUPS, ABOUT_QUEUE


@pytest.fixture
def proposed(memory, night):
    """Two proposals, for ops/backups and ops/queue. Returns the first one's capture."""
    id = memory.remember(ABOUT_BACKUPS, "ops").id
    memory.remember(ABOUT_QUEUE, "ops")
    assert [proposal.note for proposal in night().proposals] == ["ops/backups", "ops/queue"]
    return id
