"""The `box` fixture of the end-to-end tests, with its hooks."""

from e2e.conftest import *  # noqa: F401, F403
