"""Downloads of Lichess's dumps, from a server on loopback that misbehaves as each test tells it to."""

import hashlib
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from daydream.corpus import download, unpack
from daydream.corpus.lichess import download_month
from daydream.corpus.schema import read_raw_inputs
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError
from daydream.util.parquet import read_rows

from support.sample_games import numbered_pgn, to_pzstd, white_players

DUMP_NAME = "lichess_db_standard_rated_2018-01.pgn.zst"
PACKED_DUMP = to_pzstd(numbered_pgn(60))
ALL_GAMES = [str(number) for number in range(60)]  # by their White tags


class FaultyHandler(BaseHTTPRequestHandler):
    """Serves sha256sums.txt and one dump. Each request for the dump meets the next of the server's `faults`.

    A fault is a status to answer with, a dict of headers to send with a 429, or the name of a misbehaviour.
    """

    def do_GET(self):
        if self.path == "/sha256sums.txt":
            self.serve_sums()
        elif self.path == f"/{DUMP_NAME}":
            self.serve_dump()
        else:
            self.answer(404)

    def serve_sums(self):
        sums = self.server.sums  # the list's text, or a status to answer with
        if isinstance(sums, int):
            self.answer(sums)
        elif sums:
            self.answer(200, sums.encode())
        else:
            self.answer(404)

    def serve_dump(self):
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").removesuffix("-"))
        self.server.starts.append(start)
        fault = self.server.faults.pop(0) if self.server.faults else ""
        if isinstance(fault, int):
            self.answer(fault, headers={"Retry-After": "7"} if fault == 429 else {})
        elif isinstance(fault, dict):
            self.answer(429, headers=fault)
        elif fault != "hang up":
            self.send_dump(start, fault)

    def send_dump(self, start, fault):
        status = 200
        body = self.server.body
        headers = {self.server.version_header: "new" if fault == "new version" else "old"}
        if fault == "new bytes":
            body = body[::-1]
        elif start and fault != "ignore range":
            if fault == "wrong range":
                start -= 1
            status = 206
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            body = body[start:]
        self.answer(status, body, headers, max_bytes=1000 if fault in ("cut", "stall") else None)
        if fault == "stall":
            self.server.test_is_over.wait(10)

    def do_CONNECT(self):
        self.server.starts.append(self.path)
        self.answer(407)

    def date_time_string(self, *_):
        return "Wed, 21 Oct 2015 07:28:00 GMT"  # The server's clock is far from ours.

    def answer(self, status, body=b"", headers=(), max_bytes=None):
        self.send_response(status)
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[:max_bytes])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), FaultyHandler) as server:
        server.body = PACKED_DUMP
        server.faults = []
        server.starts = []  # the offset that each request for the dump asked for
        server.pauses = []  # the seconds that the client would have slept
        server.sums = f"{'0' * 64}  other.pgn.zst\n{hashlib.sha256(PACKED_DUMP).hexdigest()}  {DUMP_NAME}\n"
        server.version_header = "ETag"
        server.test_is_over = threading.Event()
        server.handle_error = lambda *_: None
        clock = SimpleNamespace(sleep=server.pauses.append, monotonic=download.time.monotonic)
        monkeypatch.setattr(download, "time", clock)
        monkeypatch.setattr(download, "_CHUNK_BYTES", 500)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.test_is_over.set()
        server.shutdown()


@pytest.fixture
def fetch(server, tmp_path):
    """A function that downloads a month from the server, and returns the White tags of the games kept."""

    def run(games=None, months=("2018-01",), port=server.server_port, scheme="http", **settings):
        lichess = {"url": f"{scheme}://127.0.0.1:{port}/", "months": months}
        corpus = CorpusSettings(source="lichess", games=games, lichess=lichess, **settings)
        download_month(months[0], tmp_path / "month.parquet", corpus)
        return white_players(read_rows(tmp_path / "month.parquet"))

    return run


def test_a_whole_dump_is_checked_and_not_stored(fetch, tmp_path, caplog):
    assert fetch() == ALL_GAMES
    assert not caplog.text
    (out,) = tmp_path.iterdir()
    assert read_raw_inputs(out) == {DUMP_NAME: hashlib.sha256(PACKED_DUMP).hexdigest()}
    assert read_rows(out)[0]["origin"] == "lichess:2018-01"


def test_the_download_stops_at_the_quota(fetch, server, tmp_path, monkeypatch):
    monkeypatch.setattr(unpack, "_BLOCK_BYTES", 1 << 19)
    text = numbered_pgn(60) * 300
    server.body = to_pzstd(text)[:-1]  # Reading to the end would fail.
    assert fetch(games=10) == ALL_GAMES[:10]
    before = (tmp_path / "month.parquet").read_bytes()
    ((name, digest),) = read_raw_inputs(tmp_path / "month.parquet").items()
    bytes_read = int(name.split()[2])  # The name is "DUMP, first N bytes unpacked".
    assert digest == hashlib.sha256(text[:bytes_read]).hexdigest()
    server.faults = ["cut", 503, "cut"]
    fetch(games=10)
    assert (tmp_path / "month.parquet").read_bytes() == before


def test_a_month_supplies_its_share(fetch, caplog):
    assert fetch(games=10, months=("2018-01", "2018-02", "2018-03", "2018-02")) == ALL_GAMES[:4]
    assert fetch(games=100) == ALL_GAMES
    assert "60 games, short of the 100" in caplog.text


def test_a_month_is_filtered_and_sampled(fetch):
    sample = fetch(games=10, sample=True)
    assert len(set(sample)) == 10
    assert sample != ALL_GAMES[:10]
    with pytest.raises(DaydreamError, match="rated too low: 60"):
        fetch(filter={"min_elo": 1600})


@pytest.mark.parametrize(
    ("faults", "starts", "pauses"),
    [
        (["cut", "cut"], [0, 1000, 2000], [1, 1]),
        (["cut", "ignore range"], [0, 1000], [1]),
        (["cut", "wrong range"], [0, 1000, 1000], [1, 2]),
        (["stall"], [0, 1000], [1]),
        ([500, 503, 502], [0] * 4, [1, 2, 4]),
        (["hang up"] * 3, [0] * 4, [1, 2, 4]),
        ([429, "cut", 429], [0, 0, 1000, 1000], [7, 1, 7]),
        ([{}], [0, 0], [60]),
        ([{"Retry-After": "soon"}], [0, 0], [60]),
        ([{"Retry-After": "Wed, 21 Oct 2015 07:38:30 GMT"}], [0, 0], [630]),
        ([{"Retry-After": "Wed, 21 Oct 2015 07:00:00 GMT"}], [0, 0], [1]),
    ],
)
def test_a_download_survives_passing_faults(fetch, server, monkeypatch, faults, starts, pauses):
    if "stall" in faults:
        monkeypatch.setattr(download, "_STALL_SECONDS", 1)
    server.faults = list(faults)
    assert fetch() == ALL_GAMES
    assert server.starts == starts
    assert server.pauses == pauses


@pytest.mark.parametrize(
    ("change", "message", "requests"),
    [
        ({"faults": [404]}, "404.*corpus.lichess.months", 1),
        ({"faults": [403]}, "403", 1),
        ({"faults": [429] * 99}, "Gave up.*429", 8),
        ({"faults": ["cut", "new version"]}, "changed during the download", 2),
        (
            {"faults": ["cut", "new version"], "version_header": "Last-Modified"},
            "changed during the download",
            2,
        ),
        ({"faults": [{"Retry-After": "86400"}]}, "a pause of 1,440 minutes", 1),
        ({"faults": [407]}, "the proxy wants a user and a password", 1),
        ({"faults": [501]}, "501", 1),
        ({"sums": 503}, "Gave up on .*sha256sums.txt", 0),
        ({"faults": ["cut", "new bytes"]}, "changed during the download", 2),
        ({"body": PACKED_DUMP[:-5]}, "cut short", 1),
        ({"body": to_pzstd(numbered_pgn(60)[:4000])}, "not the published", 1),  # cut between two frames
        ({"body": b"<html>Sign in to this network</html>"}, "damaged", 1),
    ],
)
def test_faults_that_end_the_download_leave_nothing(fetch, server, tmp_path, change, message, requests):
    vars(server).update(change)
    with pytest.raises(DaydreamError, match=message):
        fetch()
    assert len(server.starts) == requests
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sums", ["", 403, "abc  other.pgn.zst\n"])
def test_a_dump_with_no_published_hash_warns(fetch, server, caplog, sums):
    server.sums = sums
    assert fetch() == ALL_GAMES
    assert "was not checked" in caplog.text


def test_ctrl_c_during_a_download_is_not_taken_for_damage(fetch, server, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    server.faults = ["cut"]
    download.time.sleep = interrupt  # `download.time` is the fixture's stand-in.
    with pytest.raises(KeyboardInterrupt):
        fetch()
    assert not list(tmp_path.iterdir())


def test_with_no_network_the_error_says_what_to_do_at_once(fetch, server):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(DaydreamError, match=r"corpus\.source: games\.pgn\.zst.*regular-selfplay"):
            fetch(port=not_listening.getsockname()[1])
    assert server.pauses == [1]


def test_a_certificate_that_cannot_be_verified_is_named_and_not_tried_again(fetch, server, tmp_path):
    key = tmp_path / "key.pem"
    certificate = tmp_path / "certificate.pem"
    request = ["req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=127.0.0.1"]
    subprocess.run(
        ["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = server.get_request

    def accept_with_tls():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    server.get_request = accept_with_tls
    with pytest.raises(
        DaydreamError, match=r"certificate cannot be verified \(self.signed.*REQUESTS_CA_BUNDLE"
    ):
        fetch(scheme="https")
    assert server.pauses == []


def test_a_server_that_speaks_no_tls_is_not_tried_again(fetch, server):
    with pytest.raises(DaydreamError, match="the secure connection failed"):
        fetch(scheme="https")
    assert server.pauses == []


@pytest.mark.parametrize("listens", [True, False])
def test_a_proxys_failure_is_named_and_not_tried_again(fetch, server, monkeypatch, listens):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        port = server.server_port if listens else not_listening.getsockname()[1]
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{port}")
        with pytest.raises(DaydreamError, match=r"the proxy .*HTTPS_PROXY") as caught:
            fetch(scheme="https")
    assert ("407" if listens else "does not answer") in str(caught.value)
    assert server.pauses == []
