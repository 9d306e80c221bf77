"""A fake of phyphox's remote access for deploy/tcmh.phyphox, with the app's eight-digit precision."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree

import numpy as np

from tests.live.helpers import REPOSITORY_ROOT

EXPERIMENT = ElementTree.parse(REPOSITORY_ROOT / "deploy" / "tcmh.phyphox").getroot()


class FakePhyphox(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.title, self.session, self.is_measuring = EXPERIMENT.findtext("title"), "a1", False
        self.outputs = {
            sensor.get("type"): {output.get("component"): output.text for output in sensor}
            for sensor in EXPERIMENT.find("input")
        }
        self.commands = []
        self.broken_reply = None
        self.resends_all = False
        self.clear()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def clear(self):
        self.buffers = {container.text: [] for container in EXPERIMENT.find("data-containers")}

    def append_samples(self, sensors):
        buffers = {name: list(values) for name, values in self.buffers.items()}
        for sensor, (time_s, values) in sensors.items():
            names = self.outputs["magnetic_field" if sensor == "magnetometer" else sensor]
            for component, column in zip("txyz", [time_s, *values.T], strict=False):
                buffers[names[component]] += column.tolist()
        self.buffers = buffers

    def build_reply(self, path, query):
        if path == "/config":
            inputs = [
                {"source": source, "outputs": [{component: name} for component, name in names.items()]}
                for source, names in self.outputs.items()
            ]
            return {"title": self.title, "inputs": [{"source": "bluetooth"}, *inputs]}
        if path == "/control":
            self.commands.append(query["cmd"])
            self.is_measuring = query["cmd"] == "start"
            if query["cmd"] == "clear":
                self.clear()
            return {"result": True}
        buffers = self.buffers
        return {
            "buffer": {
                name: {"buffer": self._select_values(buffers, name, selector)} for name, selector in query.items()
            },
            "status": {"session": self.session, "measuring": self.is_measuring},
        }

    def _select_values(self, buffers, name, selector):
        values = buffers[name]
        if not selector:
            values = values[-1:] or [np.nan]
        elif selector != "full" and not self.resends_all:
            threshold, _, reference = selector.partition("|")
            values = [v for v, at in zip(values, buffers[reference or name], strict=True) if at > float(threshold)]
        return [float(f"{value:.7e}") if np.isfinite(value) else None for value in values]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, reply = urlsplit(self.path), self.server.broken_reply
        if reply == b"":
            return  # closes the connection
        query = dict(parse_qsl(address.query, keep_blank_values=True))
        reply = reply or json.dumps(self.server.build_reply(address.path, query)).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass
