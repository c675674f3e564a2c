from tests.agents.conftest import hook, repo  # noqa: F401
from tests.service.conftest import laptop, remote, telegram  # noqa: F401
