"""Two places to run a server: a local process or a container. Both take the same files and script."""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path

_taken = set()


def free_port():
    """Below the range of outgoing connections, which could take it while its server is stopped."""
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _taken:
            _taken.add(port)
            return port


@cache
def use_docker():
    """Whether a Docker engine answers. TEST_SERVERS=local says not to ask."""
    if os.environ.get("TEST_SERVERS") == "local":
        return False
    from docker.errors import DockerException
    from testcontainers.core.docker_client import DockerClient, get_docker_host

    if not get_docker_host() and not Path("/var/run/docker.sock").exists():
        return False
    try:
        return DockerClient().client.ping()
    except (DockerException, OSError):
        return False


class LocalProcess:
    """Runs a shell script that ends in `exec`, in a scratch folder that holds `files`."""

    def __init__(self, script, files=None, env=None):
        self.folder = Path(tempfile.mkdtemp(prefix="fdep-test-"))
        for name, content in (files or {}).items():
            (self.folder / name).write_bytes(content)
        self._script, self._env, self._process = script, env or {}, None

    def start(self):
        with (self.folder / "output").open("ab") as output:
            self._process = subprocess.Popen(
                ["sh", "-c", self._script],
                cwd=self.folder,
                env=os.environ | self._env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def running(self):
        return self._process is not None and self._process.poll() is None

    def stop(self):
        self._process.terminate()
        self._process.wait(60)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def pause(self):
        self._process.send_signal(signal.SIGSTOP)

    def resume(self):
        self._process.send_signal(signal.SIGCONT)

    def output(self):
        return (self.folder / "output").read_text(errors="replace")

    def close(self):
        if self.running():
            self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


class Container:
    """The same through testcontainers. Ports keep their numbers on the host, so they outlast a restart."""

    def __init__(self, image, script, files, env, ports):
        from testcontainers.core.container import DockerContainer

        self._managed = DockerContainer(image, env=env, working_dir="/tmp").with_command(["sh", "-c", script])
        self._managed.ports = {str(port): ("127.0.0.1", port) for port in ports}
        for name, content in files.items():
            self._managed.with_copy_into_container(content, f"/tmp/{name}")
        self._container = None

    def start(self):
        if self._container:
            self._container.start()
        else:
            self._container = self._managed.start().get_wrapped_container()

    def running(self):
        if not self._container:
            return False
        self._container.reload()
        return self._container.status in ("running", "paused")

    def stop(self):
        self._container.stop(timeout=60)

    def kill(self):
        self._container.kill()
        self._container.wait()

    def pause(self):
        self._container.pause()

    def resume(self):
        self._container.unpause()

    def output(self):
        return self._container.logs().decode(errors="replace")

    def close(self):
        self._managed.stop()
