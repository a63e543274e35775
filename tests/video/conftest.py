import pytest

import filming
from kinetune.cli.main import main


@pytest.fixture(scope="session")
def samples(real_data, weights):
    return real_data / "samples" / "video"


@pytest.fixture(scope="session")
def tai_chi(samples):
    """Twenty pictures of a man who stands with his arms out."""
    return filming.pictures_of(samples / "ta_chi.mp4")[215:235]


@pytest.fixture
def kinetune(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else printed.out

    return run
