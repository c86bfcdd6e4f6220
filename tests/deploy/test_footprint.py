"""What is loaded where. Memory itself is measured by the benchmark."""

import subprocess
import sys

from tests.support.deployment import ROOT


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()


def test_the_process_for_python_tools_imports_no_store():
    modules = python("import sys, connector.tools.processes.child; print(*sys.modules)")
    assert "connector.tools.handlers.python" in modules
    assert {"sqlalchemy", "redis", "cryptography", "flask"}.isdisjoint(modules)


def test_gunicorns_master_patches_first_and_leaves_no_thread_or_connection_to_be_forked():
    code = """
import os, psutil, webhooks.gunicorn_settings as settings
own = os.waitpid
settings.when_ready(None)
import gevent.ssl, urllib3.util.ssl_
process = psutil.Process()
print(urllib3.util.ssl_.SSLContext is gevent.ssl.SSLContext, os.waitpid is own)
print(process.num_threads(), len(process.net_connections("all")))
"""
    assert python(code) == ["True", "True", "1", "0"]
