"""A stand-in for a company's proxy, on loopback. It notes what reaches it and forwards nothing."""

import socketserver
import threading
from contextlib import contextmanager


@contextmanager
def proxy():
    """The variables that send a process's calls to it, and the first line of each call."""
    requests = []

    class Refuser(socketserver.StreamRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refuser) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_address[1]}"
        variables = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY"), address)
        try:
            yield variables | {"no_proxy": "intranet.example", "NO_PROXY": ""}, requests
        finally:
            server.shutdown()
