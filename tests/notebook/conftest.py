import pytest
from front_end import open_shell, opened

from hsic_widgets._notebook.widgets import picks


@pytest.fixture(autouse=True)
def single_clicks(monkeypatch):
    """A test can click faster than a person, and its result must not depend on how fast."""
    monkeypatch.setattr(picks, "DOUBLE_CLICK_SECONDS", 0)


@pytest.fixture
def shell(tmp_path):
    with open_shell(tmp_path) as shell:
        yield shell


@pytest.fixture
def panel(shell):
    return opened(shell, 'df -t "sale price" -s 3')
