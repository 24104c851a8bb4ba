"""Runs the app under gunicorn."""

import socket

from flask import Flask
from gunicorn.app.base import BaseApplication

THREADS = 16


class Server(BaseApplication):  # type: ignore[misc]
    """Serves a Flask app on a socket that is already listening."""

    def __init__(self, app: Flask, listener: socket.socket) -> None:
        self._app = app
        self._listener = listener
        super().__init__()

    def load_config(self) -> None:
        settings = {
            "bind": f"fd://{self._listener.detach()}",
            # One, so that deliveries commit in groups. Processes would starve each other of the write lock.
            "workers": 1,
            "threads": THREADS,
            "graceful_timeout": 3,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        for name, value in settings.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app
