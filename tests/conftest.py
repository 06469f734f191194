import shutil
import signal
import subprocess

import pytest
from hypothesis import settings

import mrscale
from tests.engine import NoEngine, private_engine
from tests.support import MRSCALE, STUDY

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def study(tmp_path):
    """A copy of the stored real study, free to change."""
    return shutil.copytree(STUDY, tmp_path / "study")


@pytest.fixture(scope="session")
def profile():
    return mrscale.load_profile(STUDY)


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def start(tmp_path_factory):
    """Starts mrscale in the background. `messages()` and `output()` give its two streams so far."""
    started = []

    def start_command(*arguments, prefix=()):
        log = tmp_path_factory.mktemp("harness") / "stderr"
        with log.open("w") as stderr, log.with_name("stdout").open("w") as stdout:
            harness = subprocess.Popen(
                [*prefix, *MRSCALE, *map(str, arguments)],
                stdout=stdout,
                stderr=stderr,
                # As at a terminal, even if the tests run in the background with Ctrl-C ignored.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        harness.messages, harness.output = log.read_text, log.with_name("stdout").read_text
        started.append(harness)
        return harness

    yield start_command
    for harness in started:
        harness.terminate()
        harness.wait()


@pytest.fixture(scope="session")
def engine():
    try:
        with private_engine() as running:
            yield running
    except NoEngine as reason:
        pytest.skip(f"no Docker engine of the tests' own: {reason}")
