"""An MCP server behind OAuth, with its authorization server, on loopback. It prints its port.

usage: guarded.py FOLDER [tls] [rsa]. Each request is logged to FOLDER/requests. FOLDER/settings,
if it exists, is JSON that changes how it behaves. With `tls` it serves HTTPS, under a new authority
that it writes to FOLDER/ca.pem. FOLDER/key.pem is a machine client's private key.
"""

import base64
import datetime
import hashlib
import json
import secrets
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

Json = dict[str, Any]

FOLDER, IS_TLS = Path(sys.argv[1]), "tls" in sys.argv
CLIENT_SECRETS = {"registered": "registered-secret", "machine": "machine-secret"}
KEYS = {"ES256": ec.generate_private_key(ec.SECP256R1())}
# What each code, access token and refresh token stands for.
CODES: dict[str, Json] = {}
ACCESS: dict[str, list[str]] = {}
REFRESH: dict[str, list[str]] = {}
LOG = threading.Lock()


def settings() -> Json:
    path = FOLDER / "settings"
    return json.loads(path.read_text()) if path.exists() else {}


def pem(key: Any) -> bytes:
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return bytes(key.private_bytes(*formats, serialization.NoEncryption()))


def tls_context() -> ssl.SSLContext:
    authority, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)

    def certificate(name: str, holder: Any, extension: x509.ExtensionType) -> bytes:
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={it}") for it in ("test CA", name))
        serial = x509.random_serial_number()
        draft = x509.CertificateBuilder(issuer, subject, holder, serial, now - day, now + day)
        signed = draft.add_extension(extension, False).sign(authority, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)

    is_authority = x509.BasicConstraints(True, None)
    (FOLDER / "ca.pem").write_bytes(certificate("test CA", authority.public_key(), is_authority))
    names = x509.SubjectAlternativeName([x509.DNSName("localhost")])
    (FOLDER / "server.pem").write_bytes(certificate("server", key.public_key(), names) + pem(key))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(FOLDER / "server.pem")
    return context


def log(entry: Json) -> None:
    with LOG, open(FOLDER / "requests", "a", encoding="utf-8") as file:
        file.write(json.dumps(entry) + "\n")


def grant(form: dict[str, str], authorization: str) -> list[str] | None:
    """The scopes that a request for a token has earned."""
    if "client_assertion" in form:
        algorithm = jwt.get_unverified_header(form["client_assertion"])["alg"]
        key = KEYS[algorithm].public_key()
        jwt.decode(form["client_assertion"], key, [algorithm], audience=ORIGIN, issuer="machine")
        return form.get("scope", "").split()
    given = base64.b64decode(authorization.removeprefix("Basic ")).decode()
    client, _, secret = (given or f"{form['client_id']}:{form.get('client_secret')}").partition(":")
    if CLIENT_SECRETS.get(client) != secret or form["resource"] != f"{ORIGIN}/mcp":
        return None
    if form["grant_type"] == "client_credentials":
        return form.get("scope", "").split()
    if form["grant_type"] == "refresh_token":
        return None if settings().get("revoked") else REFRESH.pop(form["refresh_token"], None)
    asked = CODES.pop(form["code"])
    digest = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
    return asked["scope"].split() if asked["code_challenge"] == digest.decode().strip("=") else None


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        path, query = urlsplit(self.path)[2:4]
        asked = dict(parse_qsl(query))
        log({"path": path} | asked)
        if path == "/metadata":
            self.send(200, {"resource": f"{ORIGIN}/mcp", "authorization_servers": [ORIGIN]})
        elif path == "/.well-known/oauth-authorization-server":
            endpoints = {"authorization": "authorize", "token": "token", "registration": "register"}
            metadata = {f"{name}_endpoint": f"{ORIGIN}/{it}" for name, it in endpoints.items()}
            self.send(200, metadata | {"issuer": ORIGIN} | settings().get("metadata", {}))
        elif path == "/authorize":
            code = secrets.token_hex()
            CODES[code] = asked
            answer = {"error": "access_denied"} if settings().get("denied") else {"code": code}
            query = urlencode(answer | {"state": asked["state"]})
            self.send(302, {}, Location=f"{asked['redirect_uri']}?{query}")
        else:
            self.send(404, {})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        authorization = self.headers.get("Authorization", "")
        if self.path == "/register":
            client = {"client_id": "registered", "client_secret": CLIENT_SECRETS["registered"]}
            self.send(201, json.loads(body) | client)
        elif self.path == "/token":
            self.issue(dict(parse_qsl(body)), authorization)
        else:
            self.serve(json.loads(body), authorization.removeprefix("Bearer "))

    def issue(self, form: dict[str, str], authorization: str) -> None:
        scopes = grant(form, authorization)
        access, refresh = (f"{kind}-{secrets.token_hex()}" for kind in ("access", "refresh"))
        log({"path": "/token", "access": access, "refresh": refresh} | form)
        if scopes is None:
            return self.send(400, {"error": "invalid_grant"})
        ACCESS[access] = REFRESH[refresh] = scopes
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}
        return self.send(200, tokens | {"expires_in": settings().get("life", 3600)})

    def serve(self, message: Json, token: str) -> None:
        method, tool = message.get("method"), message.get("params", {}).get("name")
        log({"path": self.path, "method": method, "token": token})
        scopes = None if token in settings().get("expired", []) else ACCESS.get(token)
        needed = "admin" if tool == "admin" else "read"
        if not settings().get("open") and (scopes is None or needed not in scopes):
            error = "invalid_token" if scopes is None else "insufficient_scope"
            said = (
                f'Bearer error="{error}", scope="{needed}", resource_metadata="{ORIGIN}/metadata"'
            )
            return self.send(401 if scopes is None else 403, {}, **{"WWW-Authenticate": said})
        if "id" not in message:
            return self.send(202, {})
        info = {"name": "guarded", "version": "1"}
        result = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": info},
            "tools/list": {
                "tools": [{"name": it, "inputSchema": {}} for it in ("whoami", "admin")]
            },
            "tools/call": {"structuredContent": {"token": token, "scopes": scopes}},
        }[str(method)]
        return self.send(200, {"jsonrpc": "2.0", "id": message["id"], "result": result})

    def send(self, status: int, body: Json, **headers: str) -> None:
        text = json.dumps(body).encode()
        self.send_response_only(status)
        usual = {"Content-Type": "application/json", "Content-Length": str(len(text))}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)


class Listener(ThreadingHTTPServer):
    def get_request(self) -> Any:
        connection, address = super().get_request()
        log({"path": "connection"})
        return (TLS.wrap_socket(connection, server_side=True) if TLS else connection), address


if "rsa" in sys.argv:
    KEYS = {"RS256": rsa.generate_private_key(65537, 2048)}  # type: ignore[dict-item]
(FOLDER / "key.pem").write_bytes(pem(next(iter(KEYS.values()))))
TLS = tls_context() if IS_TLS else None
listener = Listener(("127.0.0.1", 0), Handler)
ORIGIN = f"{'https://localhost' if IS_TLS else 'http://127.0.0.1'}:{listener.server_port}"
print(listener.server_port, flush=True)
listener.serve_forever()
