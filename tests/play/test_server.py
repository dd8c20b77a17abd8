"""The play server's routes, and the command that starts it."""

import http.client
import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit
from urllib.request import urlopen

import chess.pgn
import pytest
from click.testing import CliRunner

import daydream
from daydream.cli.play import play
from daydream.game.engine.uci import EngineFault
from daydream.game.games import new_game
from daydream.model.sampling_options import SamplingOptions
from daydream.play.dreamer_session import DreamerSession
from daydream.play.server import PlayServer
from daydream.play.typed_moves import read_typed

from support.screens import session_of

MATE = ["f2f3", "e7e5", "g2g4", "d8h4"]
START = {"moves": []}


def ask(url, path, body, method="POST", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    headers = {"Content-Type": "application/json"} | {
        name.replace("_", "-"): text for name, text in headers.items()
    }
    connection.request(method, path, body if isinstance(body, bytes) else json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, json.load(response)


def test_bad_requests_get_a_clear_refusal(serve):
    url = serve(session_of("regular")).url
    for status, words, path, body, options in [
        (403, "answers only at", "/", b"", {"method": "GET", "Host": "localhost.example.org"}),
        (403, "answers only at", "/nowhere", b"", {"method": "GET", "Host": "192.0.2.7"}),
        (403, "other sites", "/api/reply", START, {"Origin": "http://example.org"}),
        (403, "other sites", "/api/reply", START, {"Origin": "http://127.0.0.1:1"}),
        (403, "other sites", "/api/reply", START, {"Origin": "null"}),
        (404, "no such page", "/../model/model.json", b"", {"method": "GET"}),
        (405, "takes POST", "/api/reply", b"", {"method": "DELETE"}),
        (405, "takes POST", "/api/reply", b"", {"method": "OPTIONS"}),
        (405, "takes GET", "/", b"", {}),
        (409, "now plays regular", "/api/reply", START, {"Daydream_Table": session_of("micro").key}),
        (411, "Content-Length", "/api/reply", b"", {"Content_Length": "-1"}),
        (413, "at most", "/api/reply", b"", {"Content_Length": "99999999"}),
        (415, "application/json", "/api/reply", START, {"Content_Type": "text/plain"}),
        (400, "Invalid JSON", "/api/reply", b"\xff{", {}),
        (400, "moves.0", "/api/reply", {"moves": [4]}, {}),
        (400, "dreaminess", "/api/reply", START | {"dreaminess": 2}, {}),
        (400, "forgetting", "/api/reply", START | {"forgetting": -1}, {}),
        (422, '"j9" is not a square', "/api/mind", START | {"edits": {"j9": None}}, {}),
        (422, "is not a piece", "/api/reply", START | {"edits": {"e4": "<b>"}}, {}),
        (422, '"e2e4" is not legal at ply 1', "/api/reply", {"moves": ["e2e4", "e2e4"]}, {}),
        (422, "blocked by the pawn on d2", "/api/move", START | {"move": "c1e3"}, {}),
        (422, "ended by checkmate", "/api/reply", {"moves": MATE}, {}),
    ]:
        got, answer = ask(url, path, body, **options)
        assert got == status, answer
        assert words in answer["error"]
    assert ask(url, "/api/reply", START, Origin=url.rstrip("/"))[0] == 200
    with urlopen(url) as page:
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (KeyError("slot"), 500, "The server failed (KeyError: 'slot')"),
        (EngineFault("It died."), 503, "It died."),
    ],
)
def test_a_fault_has_a_message_and_the_server_goes_on(serve, monkeypatch, error, status, words):
    def fail(*_):
        raise error

    url = serve(session_of("micro")).url
    with monkeypatch.context() as patch:
        patch.setattr("daydream.play.dreamer_session.take_turn", fail)
        got, answer = ask(url, "/api/reply", START)
    assert (got, answer["error"][: len(words)]) == (status, words)
    assert ask(url, "/api/reply", START)[0] == 200


def test_it_listens_on_loopback_and_names_a_port_in_use(serve):
    server = serve(session_of("micro"))
    assert server.socket.getsockname()[0] == "127.0.0.1"
    with pytest.raises(daydream.DaydreamError, match=f"Port {server.port} is in use"):
        PlayServer(session_of("micro"), server.port)


def test_an_address_of_another_machine_is_named():
    with pytest.raises(daydream.DaydreamError, match=r'"192\.0\.2\.7" is not an address of this machine'):
        PlayServer(session_of("micro"), 0, "192.0.2.7")


def test_on_every_address_it_answers_by_any_address_and_port_but_by_no_strange_name(serve):
    server = serve(session_of("micro"), host="0.0.0.0")
    assert server.socket.getsockname()[0] == "0.0.0.0"
    for host in ("localhost:9000", "192.0.2.7:9000", "192.0.2.7", "[2001:db8::7]:9000", socket.gethostname()):
        assert ask(server.url, "/api/reply", START, Host=host, Origin=f"http://{host}")[0] == 200
        assert ask(server.url, "/api/reply", START, Host=host, Origin="http://example.org")[0] == 403
    assert ask(server.url, "/api/reply", START, Host="example.org", Origin="http://example.org")[0] == 403


@pytest.mark.parametrize("name", ["grand", "micro-reference"])
def test_a_game_goes_on_past_the_context(serve, built, name):
    dreamer = daydream.load(built(name))
    url = serve(DreamerSession(dreamer, name, SamplingOptions(1))).url
    game = new_game(dreamer.rules)
    for number in range(50):
        while len(game.moves) <= dreamer.context_plies + 2 and not game.outcome():
            reply = ask(url, "/api/reply", {"moves": game.moves, "game": number, "dreaminess": 1})[1]
            game.push(reply["ply"]["move"])
            assert reply["position"]["board"] == game.board
        if not game.outcome():
            return
        game = new_game(dreamer.rules)
    pytest.fail("no game outlasted the context")


def test_a_gpt_has_no_mind_to_edit(serve, built, visit):
    url = serve(DreamerSession(daydream.load(built("micro-reference")), "tiny", SamplingOptions(1))).url
    page = visit(url)
    assert page.locator("#forgetting, #edit").count() == 0
    assert page.text_content("h1 span") == "tiny · GPT"
    for route, request in [("reply", {"forgetting": 0.5}), ("mind", {})]:
        status, answer = ask(url, f"/api/{route}", START | request)
        assert (status, answer["error"][:18]) == (422, "Only a board model")


@pytest.mark.parametrize(
    ("given", "first"), [({}, 0.5), ({"dreaminess": 0.3}, 0), ({"forgetting": 0.2}, 0.2)]
)
def test_the_page_opens_with_forgetting_unless_told_otherwise(given, first):
    assert f'"forgetting":{first}}}' in session_of("micro", **given).page()


def test_the_pgn_reads_back(serve):
    request = {"moves": MATE, "side": "black", "near_misses": [[], [], ["a1a5", "}"], []]}
    game = chess.pgn.read_game(
        io.StringIO(ask(serve(session_of("regular", "tiny")).url, "/api/pgn", request)[1]["pgn"])
    )
    assert [move.uci() for move in game.mainline_moves()] == MATE
    assert [game.headers[tag] for tag in ("White", "Black", "Result")] == ["Daydream tiny", "You", "0-1"]
    assert "a1a5" in str(game)


BUSY = "r3k2r/1P3ppp/8/3pP3/2p5/1P6/P3BPPP/RN2KN1R w KQkq d6 0 1"
CASTLES = "4k3/8/8/8/8/8/8/R3K2R w KQ - 0 1"


def test_every_legal_move_can_be_typed_as_python_chess_writes_it(rules_of):
    for fen in (BUSY, CASTLES):
        game = new_game(rules_of("chess"), fen=fen)
        board = chess.Board(fen)
        for move in board.legal_moves:
            for text in (
                board.san(move),
                board.lan(move),
                move.uci(),
                move.uci().upper(),
                f" 1. {board.san(move)}! ",
            ):
                assert read_typed(game, text) == [move.uci()], text


@pytest.mark.parametrize(
    ("fen", "text", "moves"),
    [
        (BUSY, "ne3", "f1e3"),
        (BUSY, "NE3", "f1e3"),
        (BUSY, "A4", "a2a4"),
        (BUSY, "a2 a4", "a2a4"),
        (BUSY, "bxc4", "b3c4"),
        (BUSY, "Bxc4", "e2c4"),
        (BUSY, "bd3", "e2d3"),
        (BUSY, "exd6 e.p.", "e5d6"),
        (BUSY, "b8q", "b7b8q"),
        (BUSY, "b8+", "b7b8b b7b8n b7b8q b7b8r"),
        (BUSY, "b7a8", "b7a8b b7a8n b7a8q b7a8r"),
        (CASTLES, "0-0", "e1g1"),
        (CASTLES, "o-o-o", "e1c1"),
        (CASTLES, "e1h1", "e1g1"),
        (CASTLES, "OO", "e1g1"),
    ],
)
def test_looser_spellings_are_read(rules_of, fen, text, moves):
    assert read_typed(new_game(rules_of("chess"), fen=fen), text) == moves.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Nd2", "Nd2 could be Nbd2 or Nfd2"),
        ("Qd4", "Qd4 is not legal: White has no queen"),
        ("O-O", "cannot castle past the knight on f1"),
        ("a1a5", "blocked by the pawn on a2"),
        ("the horse", '"the horse" is not a move. Type one such as '),
        ("e4 or d4", "holds more than one move"),
        ("", "is not a move"),
        ("x" * 5000, 'xx…" is not a move'),
    ],
    ids=lambda text: text[:12],
)
def test_what_cannot_be_played_gets_its_reason(rules_of, text, words):
    with pytest.raises(daydream.DaydreamError, match=re.escape(words)):
        read_typed(new_game(rules_of("chess"), fen=BUSY), text)


@contextmanager
def command(folder, *arguments, **variables):
    """The real command, until Ctrl-C. What it imports is listed in imports.txt."""
    with (
        (folder / "imports.txt").open("w") as imports,
        subprocess.Popen(
            [sys.executable, "-X", "importtime", "-m", "daydream", "play", "--port", "0", *arguments],
            cwd=folder,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=imports,
            text=True,
            # A shell starts a background job deaf to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        ) as process,
    ):
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.mark.parametrize(("arguments", "name", "squares"), [([], "regular", 64), (["grand"], "grand", 120)])
@pytest.mark.slow
def test_a_shipped_model_plays_from_any_folder(tmp_path, arguments, name, squares):
    with command(tmp_path, *arguments) as url, urlopen(url) as page:
        assert f'id="tier">{name}<' in page.read().decode()
        assert len(ask(url, "/api/reply", START)[1]["position"]["board"]) == squares


@pytest.mark.slow
def test_a_tiers_rules_are_played_without_torch_and_the_browser_is_opened(tmp_path):
    os.mkfifo(tmp_path / "opened")
    (tmp_path / "browser").write_text('#!/bin/sh\nprintf %s "$1" > opened\n')
    (tmp_path / "browser").chmod(0o755)
    with command(tmp_path, "--rules", "micro", "--browser", BROWSER=str(tmp_path / "browser")) as url:
        assert len(ask(url, "/api/reply", START)[1]["position"]["board"]) == 25
        assert (tmp_path / "opened").read_text() == url
    imported = (tmp_path / "imports.txt").read_text().split()
    assert "flask" in imported
    assert "torch" not in imported


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["micro", "--rules", "chess"], "MODEL has no use"),
        (["--rules", "chess", "--soft-cap", "2"], "--soft-cap has no use"),
        (["--rules", "kingofthehil"], 'Did you mean "kingofthehill"'),
        (["--host", ""], "--host is empty"),
        (["no-such-folder"], "is not a model"),
    ],
)
def test_a_bad_command_says_why(arguments, words):
    result = CliRunner().invoke(play, arguments)
    assert result.exit_code
    assert words in result.output + str(result.exception)
