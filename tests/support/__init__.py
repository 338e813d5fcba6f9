"""What the integration tests share: server processes, a raw wire client and the text case runner."""

import pytest

# Gives the helpers' assertions the same detailed reports as the tests' own.
pytest.register_assert_rewrite("support.errors")
