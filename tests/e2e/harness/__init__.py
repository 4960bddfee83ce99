"""Runs the real programs in a private folder, for the end-to-end tests and the chaos run."""

from .daemon import Daemon
from .paths import BUILD, ROUSE, ROUSED, SOURCE
from .processes import alive, descendants
from .sandbox import Sandbox
from .waiting import PATIENCE, until
from .wire import Client, Frame, Refused, Worker

__all__ = [
    "BUILD", "Client", "Daemon", "Frame", "PATIENCE", "ROUSE", "ROUSED", "Refused", "SOURCE",
    "Sandbox", "Worker", "alive", "descendants", "until",
]
