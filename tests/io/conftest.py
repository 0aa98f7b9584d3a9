import pytest

from tftm.corpus import ReadOptions, read_corpus


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, name="data.csv", **options: read_corpus(
        write(name, content), ReadOptions(**options)
    )
