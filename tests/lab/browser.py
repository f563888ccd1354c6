"""Shows a page in Chromium, on a network that has only the page's server.

Ubuntu's Chromium is a snap, which has a temp directory of its own and cannot read hidden folders.
So the page is served on loopback, and everything comes back through pipes.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

UNWANTED = ("gpu", "quic", "background-networking", "component-update", "sync")


def browse(page):
    """The `dom` that the browser built, its `log`, and the paths that it `requested`."""
    command = ["unshare", "--net", sys.executable, __file__, str(page)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def serve_and_show(page):
    requested = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page.read_bytes())

    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = ["chromium", "--headless", "--no-first-run", "--no-proxy-server"]
        command += [f"--disable-{feature}" for feature in UNWANTED]
        command += [f"--user-data-dir={profile}", "--enable-logging=stderr"]
        if os.geteuid() == 0:
            command.append("--no-sandbox")
        command += ["--dump-dom", f"http://127.0.0.1:{server.server_port}/"]
        shown = subprocess.run(command, capture_output=True, text=True, check=True)
    return {"dom": shown.stdout, "log": shown.stderr, "requested": requested}


if __name__ == "__main__":
    print(json.dumps(serve_and_show(Path(sys.argv[1]))))
