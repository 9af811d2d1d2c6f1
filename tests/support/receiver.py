"""A web server on loopback that keeps what is posted to it."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread


class WebReceiver:
    def __init__(self, started, answer=lambda body: 204):
        """`answer` gives the status for a body, or None to hang."""
        self.answer, self.taken, self.tries, closing, own = answer, [], 0, Event(), self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                own.tries += 1
                if (status := own.answer(body)) is None:
                    closing.wait()
                    return
                if status < 300:
                    own.taken.append((dict(self.headers), body))
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        for step in (server.server_close, server.shutdown, closing.set):
            started.callback(step)

    def messages(self):
        return [json.loads(body) for _, body in self.taken]
