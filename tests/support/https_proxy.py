"""nginx in front of a deployment, ending TLS as a router or a tunnel does."""

import contextlib
import os
import shutil
import socket

import trustme

from tests.support.deployment import Process, free_port
from tests.support.waiting import until

# Buffering stays on, as nginx comes, so the Try page's stream must ask for it to be off.
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi;
  scgi_temp_path scgi;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {folder}/server.pem;
    ssl_certificate_key {folder}/server.pem;
    location / {{
      proxy_pass {upstream};
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
      proxy_set_header X-Forwarded-Proto https;
    }}
  }}
}}
"""


@contextlib.contextmanager
def https_proxy(upstream, folder):
    """Gives its address. It does not pass the browser's Host on, which is nginx's default."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "nginx is missing. bin/test installs it."
    port = free_port()
    certificate = trustme.CA().issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    configuration = folder / "nginx.conf"
    configuration.write_text(CONFIGURATION.format(port=port, folder=folder, upstream=upstream))
    command = [program, "-p", str(folder), "-c", str(configuration), "-e", "stderr"]
    server = Process(command, folder / "nginx.log").start()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        until(listens, 30)
        yield f"https://127.0.0.1:{port}"
    finally:
        server.stop()
