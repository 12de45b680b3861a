from tests.agents.served import served  # noqa: F401
from tests.agents.shop import a_shop  # noqa: F401
