"""A static host on loopback, with neither compression nor HTTP caching."""

import mimetypes
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        if path.endswith("/index.html"):  # as hosts with "pretty URLs" do
            return self.send_content(HTTPStatus.PERMANENT_REDIRECT, b"", {"Location": "./"})
        path += "index.html" if path.endswith("/") else ""
        if path not in self.server.files:
            return self.send_content(HTTPStatus.NOT_FOUND, b"", {})
        content_type = mimetypes.guess_type(path)[0] or "application/octet-stream"
        return self.send_content(HTTPStatus.OK, self.server.files[path], {"Content-Type": content_type})

    def do_PUT(self):
        self.server.files[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_content(HTTPStatus.OK, b"", {})

    def send_content(self, status, content, headers):
        self.server.responses.append((self.path, len(content)))
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content), "Cache-Control": "no-store"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class Host(ThreadingHTTPServer):
    """Serves `files`, a dict of contents by URL path, and appends each response's path and size to `responses`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.responses = {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def add_directory(self, directory, prefix):
        """Serve the files in `directory` under the URL path `prefix`, and return its URL."""
        paths = [path for path in directory.rglob("*") if path.is_file()]
        self.files |= {prefix + path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
        return self.url + prefix

    def stop(self):
        self.shutdown()
        self.server_close()


@contextmanager
def run_host():
    host = Host()
    Thread(target=host.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield host
    finally:
        host.stop()
