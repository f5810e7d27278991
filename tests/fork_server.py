"""Starts the children of IsolatedSession by forking a process that has already imported the runtimes.

The slow tests start thousands of them, and a fresh Python takes far longer than most of their models do. Each model
still has a process of its own. The quick tests, and commands that run in a subprocess, start a fresh Python.
"""

import functools
import os
import socket
import subprocess
import sys
import uuid

#: A message is a token. With three descriptors it starts a child on them, and with none it kills that child.
_SERVER = """
import contextlib, importlib, os, signal, socket, sys

requests, children = socket.socket(fileno=int(sys.argv.pop())), {}
imports, serving = sys.argv.pop().rsplit("\\n", 1)
exec(imports)
for runtime in ("ai_edge_litert.interpreter", "tflite_runtime.interpreter", "tflite_micro"):
    with contextlib.suppress(ImportError):
        importlib.import_module(runtime)

while True:
    token, streams, _, _ = socket.recv_fds(requests, 16, 3)
    if not streams:
        for ended in {token} & set(children) if token else set(children):
            os.kill(children[ended], signal.SIGKILL)
            os.waitpid(children.pop(ended), 0)
        if not token:
            break
    elif pid := os.fork():
        children[token] = pid
        for stream in streams:
            os.close(stream)
    else:
        requests.close()
        for standard, stream in enumerate(streams):
            os.dup2(stream, standard)
            os.close(stream)
        exec(serving)
        break
"""


@functools.cache
def _server(python, program, argument, _environment):
    """Returns the socket of a server for this command and environment. The server ends when the socket closes."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [python, "-c", _SERVER, argument, program.strip(), str(theirs.fileno())]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return ours, subprocess.Popen(command, pass_fds=[theirs.fileno()], **quiet)


class ForkedChild:
    """Stands for the subprocess.Popen of an IsolatedSession."""

    def __init__(self, command, stdin, stdout, stderr):
        assert stdin == stdout == subprocess.PIPE
        python, _, program, argument = command
        environment = frozenset(item for item in os.environ.items() if item[0] != "PYTEST_CURRENT_TEST")
        self._requests, _ = _server(python, program, argument, environment)
        (its_input, to_it), (from_it, its_output), self._token = os.pipe(), os.pipe(), uuid.uuid4().bytes
        self.stdin, self.stdout = os.fdopen(to_it, "wb"), os.fdopen(from_it, "rb")
        socket.send_fds(self._requests, [self._token], [its_input, its_output, stderr.fileno()])
        os.close(its_input)
        os.close(its_output)

    def kill(self):
        self._requests.send(self._token)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        self.stdin.close()


def start(command, **streams):
    """Does what subprocess.Popen does for an IsolatedSession. Only the usual interpreters have a server."""
    is_usual = command[0] == sys.executable or command[0].endswith(".venv-devices/tflite-runtime/bin/python")
    return (ForkedChild if is_usual and sys.platform == "linux" else subprocess.Popen)(command, **streams)
