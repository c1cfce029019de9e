"""However a command is ended, short of `kill -9`, it leaves no unfinished file."""

import signal
import subprocess
import sys

import pytest

from tests.helpers import ROOT

# A command that stops in the middle of writing, until it is sent a line.
PROGRAM = """
import sys, click
from phylocrf.cli import cli, main
from phylocrf.io.files import open_output

@cli.command()
@click.argument("path")
def wait(path):
    with open_output(path):
        for _ in range(2):
            print("writing", flush=True)
            sys.stdin.readline()

main()
"""


def names_in(folder):
    return [path.name for path in folder.iterdir()]


def start(tmp_path, **options):
    command = [sys.executable, "-c", PROGRAM, "wait", tmp_path / "out"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen(command, cwd=ROOT, **pipes, **options)
    assert process.stdout.readline() == b"writing\n"
    assert len(names_in(tmp_path)) == 1
    return process


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGXCPU])
def test_a_signal_removes_the_draft(tmp_path, number):
    with start(tmp_path, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.send_signal(number)
        # Python handles a signal that comes just before a read only when the read returns.
        process.stdin.close()
        assert process.wait() == 128 + number
    assert names_in(tmp_path) == []


def test_under_nohup_the_command_goes_on(tmp_path):
    process = start(tmp_path, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    process.send_signal(signal.SIGHUP)
    process.communicate()
    assert process.returncode == 0
    assert names_in(tmp_path) == ["out"]


def test_a_closed_pipe_removes_the_other_outputs(tmp_path):
    with start(tmp_path) as process:
        process.stdout.close()
        process.stdin.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE
    assert names_in(tmp_path) == []
