"""A web server on loopback that serves given bytes, and fails when it is told to."""

import ssl
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Site:
    files: dict[str, bytes]
    url: str = ""
    faults: list = field(default_factory=list)
    """What happens to the next requests: an HTTP status, or "cut" to send only half."""
    stalling: set = field(default_factory=set)
    """Paths of which half is sent, and then nothing more."""
    requests: list = field(default_factory=list)
    """Each request's target and headers. A proxy's client sends a whole address as the target."""
    closing: threading.Event = field(default_factory=threading.Event)


@contextmanager
def serve(files, certificate=None):
    site = Site(files)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests.append((self.path, self.headers))
            path = urlsplit(self.path).path
            fault = site.faults.pop(0) if site.faults else "stall" * (path in site.stalling)
            body = site.files.get(path)
            if body is None or isinstance(fault, int):
                self.send_error(fault if isinstance(fault, int) else 404)
                return
            start = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0] or 0)
            self.send_response(206 if start else 200)
            if start:
                self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
            body = body[start:]
            self.send_header("Content-Length", str(len(body)))
            if path.endswith("/"):
                self.send_header("Content-Type", "text/html")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[: len(body) // 2] if fault else body)
            if fault == "stall":
                site.closing.wait()

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *arguments: None
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        site.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.closing.set()
            server.shutdown()


def self_signed(folder):
    """A certificate for 127.0.0.1 that nothing trusts yet. Its key lies beside it."""
    certificate = folder / "loopback.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=loopback"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    files = ["-out", certificate, "-keyout", certificate.with_suffix(".key")]
    subprocess.run([*command.split(), *extensions.split(), *files], check=True, capture_output=True)
    return certificate
