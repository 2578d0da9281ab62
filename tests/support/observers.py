"""What watches the services from outside: a real Prometheus, a real Alertmanager, and a webhook."""

import json
import shlex
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import yaml

from tests.support.hosts import LocalProcess, free_port
from tests.support.programs import program
from tests.support.server import Server
from tests.support.waiting import wait_until


class _Watcher(Server):
    READY = "Listening on"

    def __init__(self, binary, options, config, files):
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        options += f" --config.file=config.yml --web.listen-address={self.address}"
        script = f"exec {shlex.quote(binary)} {options}"
        super().__init__(LocalProcess(script, {"config.yml": yaml.safe_dump(config).encode(), **files}))

    def start(self):
        super().start()
        wait_until(lambda: httpx.get(f"{self.url}/-/ready").is_success)


class Alertmanager(_Watcher):
    def __init__(self, config=None):
        config = config or {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}
        binary = program("prometheus-alertmanager", "alertmanager")
        super().__init__(binary, "--storage.path=data --cluster.listen-address=", config, {})

    def alerts(self):
        """Those that fire."""
        return httpx.get(f"{self.url}/api/v2/alerts").json()


class Prometheus(_Watcher):
    def __init__(self, config, files):
        options = "--storage.tsdb.path=data --rules.alert.resend-delay=1s"
        super().__init__(program("prometheus"), options, config, files)

    def query(self, expression):
        answer = httpx.get(f"{self.url}/api/v1/query", params={"query": expression}).json()
        assert answer["status"] == "success", f"{expression}: {answer}"
        return answer["data"]["result"]


class Webhook:
    """Records what it accepts. `status` gives the answer to a body; while `open` is clear, requests hang."""

    def __init__(self, certificates=None):
        self.bodies, self.headers, self.attempts = [], [], 0
        self.status = lambda body: 200
        self.open = threading.Event()
        self.open.set()
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                webhook.attempts += 1
                webhook.open.wait()
                status = webhook.status(body)
                if status == 200:
                    webhook.headers.append(self.headers)
                    webhook.bodies.append(body)
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A client that gave up waiting.
        self.url = f"{'https' if certificates else 'http'}://127.0.0.1:{self._server.server_port}/hook"
        if certificates:
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            tls.load_cert_chain(certificates / "server.crt", certificates / "server.key")
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()
