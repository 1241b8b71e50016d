import pytest

from pipeline import Filter


@pytest.fixture
def seen():
    return []


@pytest.fixture
def watch(seen):
    """Makes a stage that notes each record's number in `seen`, and presses Ctrl-C at `stop_at`."""

    def stage(stop_at=None):
        def note(record):
            seen.append(record["record"])
            if record["record"] == stop_at:
                raise KeyboardInterrupt
            return True

        return Filter(note, version=1)

    return stage
