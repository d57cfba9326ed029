"""Runs the `sfumato` command as a user would."""

import json
import signal
import subprocess
import sys
from functools import partial

from typer.testing import CliRunner

from sfumato.cli import app


class Commands:
    """In this process, which is quick, and with a server's address and key in the environment."""

    def __init__(self, server):
        self.environment = {"SFUMATO_URL": server.url, "SFUMATO_KEY": server.key}

    def __call__(self, *arguments, exits=0):
        arguments = list(map(str, arguments))
        result = CliRunner().invoke(app, arguments, env=self.environment, catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result

    def json(self, *arguments, exits=0):
        return json.loads(self(*arguments, "--json", exits=exits).stdout)


def started(environment, *arguments):
    """In a process of its own, for what depends on signals or on the settings."""
    command = [sys.executable, "-m", "sfumato", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # Tests that run in a shell's background ignore Ctrl-C, and would hand that down.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, env=environment, text=True, preexec_fn=hear_ctrl_c, **pipes)


def finished(environment, *arguments, exits=0):
    with started(environment, *arguments) as process:
        printed, said = process.communicate()
    assert process.returncode == exits, said
    return printed + said


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
