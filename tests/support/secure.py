"""Kafka and Redis that demand TLS and a login, with certificates made for the occasion."""

import base64
import json
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

from tests.support.hosts import free_port
from tests.support.kafka import KafkaServer
from tests.support.programs import ROOT, program
from tests.support.redis import RedisServer

PASSWORD = "hunter2-S3cret"


def make_certificates(folder):
    """NAME.crt and NAME.key for `ca`, for `server` and `client`, which it signs, and for a `stranger`."""

    def make(name, *options):
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key")
        command = ("req", "-x509", *key, "-out", f"{name}.crt", "-days", "2", "-subj", f"/CN={name}")
        subprocess.run([program("openssl"), *command, *options], cwd=folder, check=True, capture_output=True)

    signed = ("-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
    make("ca", "-addext", "keyUsage=keyCertSign")
    make("stranger")
    make("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make("client", *signed)
    return folder


def documented_acl():
    """The rule that the manual tells administrators to use, so that it is known to be enough."""
    return re.search(r"^user fdep on .*$", (ROOT / "docs/deployment.md").read_text(), re.MULTILINE)[0]


class SecureRedis(RedisServer):
    """`tls_url` wants a client certificate. The user `fdep` may touch only the prefix `fdep`."""

    def __init__(self, certificates):
        port = free_port()
        self.tls_url = f"rediss://127.0.0.1:{port}/0"
        config = [
            f"tls-port {port}",
            "tls-cert-file server.crt",
            "tls-key-file server.key",
            "tls-ca-cert-file ca.crt",
            "user default off",
            documented_acl().replace("PASSWORD", PASSWORD),
        ]
        files = {name: (certificates / name).read_bytes() for name in ("server.crt", "server.key", "ca.crt")}
        super().__init__(config=config, files=files, more_ports=[port])


class SecureKafka(KafkaServer):
    """`addresses` has SSL, which wants a client certificate, and SASL_SSL, for the user `fdep`."""

    def __init__(self, certificates):
        ports = {"SSL": free_port(), "SASL_SSL": free_port()}
        self.addresses = {protocol: f"127.0.0.1:{port}" for protocol, port in ports.items()}
        security = "org.apache.kafka.common.security"
        scram = f"{security}.scram.ScramLoginModule required;"
        config = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "server.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": "ca.crt",
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{security}.plain.PlainLoginModule required user_fdep="{PASSWORD}";'
            ),
            "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
                f'{security}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="k";'
            ),
            "listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms": 3_600_000,
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
        }
        files = {
            "server.pem": (certificates / "server.key").read_bytes()
            + (certificates / "server.crt").read_bytes(),
            "ca.crt": (certificates / "ca.crt").read_bytes(),
        }
        users = [f"SCRAM-SHA-{bits}=[name=fdep,password={PASSWORD}]" for bits in (256, 512)]
        super().__init__(listeners=ports, config=config, files=files, scram_users=users)


class TokenServer:
    """Grants the client `fdep` unsigned tokens, which are what a broker accepts by default."""

    def __init__(self, life_s):
        self.tokens = tokens = []

        def encoded(claims):
            return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
                login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
                asked = form == {"grant_type": ["client_credentials"], "scope": ["kafka"]}
                granted = asked and login == f"fdep:{PASSWORD}"
                self.send_response(200 if granted else 401)
                self.end_headers()
                if granted:
                    claims = {"sub": "fdep", "iat": time.time() - 1, "exp": time.time() + life_s}
                    tokens.append(f"{encoded({'alg': 'none'})}.{encoded(claims)}.")
                    self.wfile.write(json.dumps({"access_token": tokens[-1], "expires_in": life_s}).encode())

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/token"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
