import pytest
from front_end import open_shell, opened


@pytest.fixture
def shell(tmp_path):
    with open_shell(tmp_path) as shell:
        yield shell


@pytest.fixture
def panel(shell):
    return opened(shell, 'df -t "sale price" -s 3')
