"""An HTTPS server on loopback that takes any POST, under an authority of its own.

It writes `ca.pem`, `cert.pem` and `key.pem` to the folder that it is given, and prints its port.
For each connection it appends a line to `log` there: `connected`, then `posted` if a request came.
With a second argument it asks clients for that same certificate.
"""

import contextlib
import datetime
import http.server
import ipaddress
import ssl
import sys
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

FOLDER = Path(sys.argv[1])
PEM = serialization.Encoding.PEM


def write_certificates() -> None:
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    authority, now = x509.Name.from_rfc4514_string("CN=ca"), datetime.datetime.now(datetime.UTC)
    loopback = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    for name, owner, extension in (
        ("ca", authority_key, x509.BasicConstraints(ca=True, path_length=None)),
        ("cert", key, x509.SubjectAlternativeName([loopback])),
    ):
        builder = x509.CertificateBuilder(
            issuer_name=authority,
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=owner.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(days=1),
            not_valid_after=now + datetime.timedelta(days=1),
        )
        signed = builder.add_extension(extension, False).sign(authority_key, hashes.SHA256())
        (FOLDER / f"{name}.pem").write_bytes(signed.public_bytes(PEM))
    plain = serialization.NoEncryption()
    (FOLDER / "key.pem").write_bytes(
        key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, plain)
    )


def note(event: str) -> None:
    with open(FOLDER / "log", "a", encoding="utf-8") as log:
        print(event, file=log)


class Sink(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        note("posted")
        self.wfile.write(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")


def main() -> None:
    write_certificates()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(FOLDER / "cert.pem", FOLDER / "key.pem")
    if len(sys.argv) > 2:
        context.load_verify_locations(FOLDER / "ca.pem")
        context.verify_mode = ssl.CERT_REQUIRED
    with http.server.HTTPServer(("127.0.0.1", 0), Sink) as server:
        print(server.server_port, flush=True)
        while True:
            connection, address = server.socket.accept()
            note("connected")
            with contextlib.suppress(OSError), context.wrap_socket(connection, True) as secured:
                Sink(secured, address, server)


if __name__ == "__main__":
    main()
