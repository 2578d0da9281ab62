"""What a test can do to any server."""

from contextlib import contextmanager

from tests.support.waiting import wait_until


class Server:
    """A context manager that starts and removes the server. Its port and data outlast `stop` and `kill`."""

    READY = ""
    """What the server prints once it serves."""

    def __init__(self, host):
        self._host = host
        self._starts = 0

    def start(self):
        self._host.start()
        self._starts += 1

        def ready():
            assert self._host.running(), f"{type(self).__name__} ended:\n{self.output()[-4000:]}"
            return self.output().count(self.READY) >= self._starts

        wait_until(ready, 120, lambda: f"{self.READY!r} in:\n{self.output()[-4000:]}")

    def stop(self):
        self._host.stop()

    def kill(self):
        self._host.kill()

    def output(self):
        return self._host.output()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def paused(self):
        """Frozen: connections stay open and nothing answers."""
        self._host.pause()
        try:
            yield
        finally:
            self._host.resume()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self._host.close()
            raise
        return self

    def __exit__(self, *_):
        self._host.close()
