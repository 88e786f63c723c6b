"""The longest files start first, so that neither core idles at the end of a run."""

import pytest

from hsic_widgets import _repeats

LONGEST = ("tests/browser/", "tests/test_docs.py", "tests/notebook/", "tests/test_selector.py")


@pytest.fixture(autouse=True)
def no_helper_processes(monkeypatch):
    """A helper would not see a test's patches. tests/scale/test_helpers.py lets them work."""
    monkeypatch.setattr(_repeats, "MOST_BYTES", 0)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))
