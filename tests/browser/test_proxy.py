"""The dashboard under a path prefix and under other host names, behind a real nginx on loopback."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.browser import ROOT, serving, upload, visit, wait_for_title
from tests.support.data import binary

NAME = "errdash.localhost"  # browsers send every *.localhost to loopback
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:%(port)s;
        location / { return 404; }
        location %(prefix)s {
            proxy_pass         %(upstream)s;
            proxy_http_version 1.1;
            proxy_set_header   Host %(host)s;
            proxy_set_header   Upgrade $http_upgrade;
            proxy_set_header   Connection "upgrade";
            proxy_buffering    off;
        }
    }
}
"""


@pytest.fixture
def proxy(tmp_path):
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No nginx. Install it to run the proxy tests.")

    @contextmanager
    def start(**settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        (tmp_path / "nginx.conf").write_text(NGINX % (settings | {"port": port}))
        with subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                while not (tmp_path / "nginx.pid").exists():  # written once it listens
                    assert process.poll() is None, "nginx did not start"
                    time.sleep(0.05)
                yield f"http://{NAME}:{port}{settings['prefix']}"
            finally:
                process.kill()

    return start


def check_charts_and_downloads(page, root):
    expect(page.locator(".ed-chart .main-svg").first).to_be_visible()
    visit(page, "Report")
    with page.expect_download() as started:
        page.locator(".st-key-download-json button").click()
    assert started.value.url.startswith(root) and b'"roc_auc"' in started.value.path().read_bytes()
    visit(page, "Data")
    assert page.evaluate("new URL('.', location).href") == root  # what the relative paths start from


def test_behind_a_proxy_that_strips_a_prefix_and_the_port(page, proxy, tmp_path):
    binary().to_csv(tmp_path / "mine.csv", index=False)
    with (
        serving("--allowed-host", f"https://{NAME}:8443") as server,
        proxy(prefix="/user/ada/proxy/8501/", upstream=f"{server.url}/", host="$host") as root,
    ):
        page.goto(root)
        upload(page, tmp_path / "mine.csv")
        wait_for_title(page, "Overview")
        check_charts_and_downloads(page, root)


def test_under_a_base_path_the_printed_link_opens(page, proxy):
    file, settings = ROOT / "tests/contract/files/first.csv", {"STREAMLIT_SERVER_BASE_URL_PATH": "tools/errdash"}
    with (
        serving(str(file), "--allowed-host", f"{NAME}:8443", env=settings) as server,
        proxy(prefix="/tools/errdash/", upstream=server.url, host="$http_host") as root,
    ):
        page.goto(root)
        page.locator(".ed-zone").first.wait_for(timeout=60_000)
        link = re.search(r"running at (\S+)", server.output())[1]
        assert link.startswith(f"{server.url}/tools/errdash/overview?data=")
        page.goto(link.replace(f"{server.url}/tools/errdash/", root))
        wait_for_title(page, "Overview")
        check_charts_and_downloads(page, root)


def test_streamlit_run_answers_under_the_names_in_its_setting_and_explains_under_others(page):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port"]
    with serving(command=command, env={"STREAMLIT_SERVER_ALLOWED_HOSTS": f"localhost {NAME}"}) as server:
        page.goto(server.url.replace("127.0.0.1", NAME))
        page.locator(".ed-zone").first.wait_for(timeout=60_000)
        assert page.goto(f"{server.url}/overview").status == 403
        expect(page.locator("body")).to_contain_text("streamlit run app.py --server.allowedHosts 127.0.0.1")
        assert page.request.get(f"{server.url}/_stcore/health").ok
