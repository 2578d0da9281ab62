"""Kafka and Redis that demand TLS and a login, with certificates made for the occasion."""

import re
import subprocess

from tests.support.hosts import free_port
from tests.support.kafka import KafkaServer
from tests.support.programs import ROOT, program
from tests.support.redis import RedisServer

PASSWORD = "hunter2-S3cret"


def make_certificates(folder):
    """NAME.crt and NAME.key for `ca`, for `server` and `client`, which it signs, and for a `stranger`."""

    def make(name, *options):
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key")
        command = (
            "req",
            "-x509",
            *key,
            "-out",
            f"{name}.crt",
            "-days",
            "2",
            "-subj",
            f"/CN={name}",
            *options,
        )
        subprocess.run([program("openssl"), *command], cwd=folder, check=True, capture_output=True)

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
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{security}.plain.PlainLoginModule required user_fdep="{PASSWORD}";'
            ),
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
