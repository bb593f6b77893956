import hashlib
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from stylerec.data.catalogue import PUBLIC
from stylerec.data.download import PublicFile, fetch, manifest
from stylerec.errors import StyleRecError

BODY = b"basket\n" * 40_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/hang-up":
            return
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write(BODY[:100_000])
        time.sleep(0.4 if self.path == "/slow" else 0)
        if self.path != "/cut":
            self.wfile.write(BODY[100_000:].upper() if self.path == "/changed" else BODY[100_000:])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("STYLEREC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def public(server, path):
    url = f"http://127.0.0.1:{server.server_port}{path}"
    return PublicFile("shop/baskets.dat", hashlib.sha256(BODY).hexdigest(), url)


def test_a_file_is_downloaded_once_with_a_progress_bar(server, capsys):
    assert fetch(public(server, "/slow")).read_bytes() == BODY
    assert re.search(r"shop/baskets.dat: +\d+%.*/280k", capsys.readouterr().err)
    assert fetch(public(server, "/slow")).read_bytes() == BODY
    assert server.asked == ["/slow"] and capsys.readouterr().err == ""


def test_a_damaged_download_is_fetched_again(server):
    fetch(public(server, "/good")).write_bytes(b"damaged")
    assert fetch(public(server, "/good")).read_bytes() == BODY


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/missing", "404"),
        ("/changed", "SHA-256"),
        ("/cut", "connection"),
        ("/hang-up", "connection"),
    ],
)
def test_a_failure_says_what_to_do_and_leaves_no_file(server, tmp_path, path, cause):
    file = public(server, path)
    with pytest.raises(StyleRecError) as caught:
        fetch(file)
    message = str(caught.value)
    assert all(part in message for part in (file.name, file.url, cause, "STYLEREC_DATA_MIRROR"))
    assert len(message) < 300
    assert [p for p in tmp_path.rglob("*") if p.is_file()] == []


def test_the_mirror_is_tried_first_and_is_checked(server, tmp_path, monkeypatch):
    (copy := tmp_path / "mirror" / "shop" / "baskets.dat").parent.mkdir(parents=True)
    monkeypatch.setenv("STYLEREC_DATA_MIRROR", str(tmp_path / "mirror"))
    copy.write_bytes(BODY)
    assert fetch(public(server, "/good")) == copy
    copy.write_bytes(b"other")
    with pytest.raises(StyleRecError, match="wrong SHA-256"):
        fetch(public(server, "/good"))
    assert server.asked == [] and copy.read_bytes() == b"other"
    copy.unlink()
    assert fetch(public(server, "/good")).read_bytes() == BODY


def test_every_listed_file_belongs_to_a_data_set():
    assert {name.split("/")[0] for name in manifest()} == {d.folder for d in PUBLIC.values()}
