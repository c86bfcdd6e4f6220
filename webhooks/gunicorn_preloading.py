"""Loads the product once, in gunicorn's master, so that the web processes share that memory.

Only code and routes are shared. Each process reads the settings and the tool files, and makes its
own threads and connections.
"""

import gc
import importlib
import os
import warnings

from gevent import monkey


def preload() -> None:
    # First, so that every module gets gevent's sockets, locks and TLS, as it would after the fork.
    # The master must keep its own signals and `waitpid`: each web process patches those for itself.
    monkey.patch_all(os=False, signal=False, subprocess=False)
    warnings.filterwarnings("ignore", "Patching more than once", monkey.MonkeyPatchWarning)

    from connector.privacy.encryption import Cipher
    from webhooks.application import build_app

    build_app()
    Cipher(["unused"]).encrypt("")  # The first use writes to 4 MB of pages, which are then shared.
    if os.environ.get("DATABASE_URL", "").strip().startswith("postgres"):
        importlib.import_module("psycopg")
    gc.collect()
    gc.freeze()  # A collection writes to each object that it walks, which would copy its page.
