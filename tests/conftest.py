"""The longest files start first, so that neither core idles at the end of a run."""

LONGEST = ("tests/browser/", "tests/test_docs.py", "tests/notebook/", "tests/test_selector.py")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))
