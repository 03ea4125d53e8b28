"""Real processes for tests to stop, and waiting on what they do rather than on a clock."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

PATIENCE = 120
TESTS = Path(__file__).parents[1]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.003)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def python(*arguments, import_path=TESTS, **options):
    """A Python process that leads its own group, as a shell's job does, and ends with the block."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    command = [sys.executable, *map(str, arguments)]
    variables = {**os.environ, "PYTHONPATH": str(import_path), "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=variables, text=True, process_group=0, **options) as job:
        try:
            yield job
        finally:
            job.kill()


def finish(*arguments, status=0, **options):
    """Run Python to its end, and return its standard output and error."""
    with python(*arguments, **options) as job:
        output, errors = job.communicate(timeout=PATIENCE)
    assert job.returncode == status, errors
    assert "Traceback" not in errors
    return output, errors
