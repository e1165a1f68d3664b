"""One real executor for a whole module, where each workflow would start and close its own."""

import pytest

from grader.execution.local import LocalExecutor


class Lent(LocalExecutor):
    def close(self):
        pass


@pytest.fixture(scope="module")
def lent():
    executor = Lent(jobs=2, sandbox=False)
    yield executor
    LocalExecutor.close(executor)
