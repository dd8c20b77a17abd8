import http.client
import io
import json
from dataclasses import replace
from urllib.parse import urlsplit

import chess.pgn
import pytest
from playwright.sync_api import expect

import daydream
from daydream.game.games import new_game
from daydream.views.knobs import Knobs
from daydream.views.server import PlayServer
from daydream.views.table import Table

MATE = ["f2f3", "e7e5", "g2g4", "d8h4"]


def ask(url, path, body, method="POST", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    headers = {"Content-Type": "application/json"} | {
        name.replace("_", "-"): text for name, text in headers.items()
    }
    connection.request(method, path, body if isinstance(body, bytes) else json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, json.load(response)


def test_bad_requests_get_a_clear_refusal(serve):
    url = serve("regular")
    start = {"moves": []}
    for status, words, path, body, options in [
        (403, "answers only at", "/", b"", {"method": "GET", "Host": "localhost.example.org"}),
        (403, "other sites", "/api/reply", start, {"Origin": "http://example.org"}),
        (403, "other sites", "/api/reply", start, {"Origin": "http://127.0.0.1:1"}),
        (403, "other sites", "/api/reply", start, {"Origin": "null"}),
        (404, "no such page", "/../model/model.json", b"", {"method": "GET"}),
        (405, "takes POST", "/api/reply", b"", {"method": "DELETE"}),
        (411, "Content-Length", "/api/reply", b"", {"Content_Length": "-1"}),
        (413, "at most", "/api/reply", b"", {"Content_Length": "99999999"}),
        (415, "application/json", "/api/reply", start, {"Content_Type": "text/plain"}),
        (400, "Invalid JSON", "/api/reply", b"\xff{", {}),
        (400, "moves.0", "/api/reply", {"moves": [4]}, {}),
        (400, "dreaminess", "/api/reply", start | {"dreaminess": 2}, {}),
        (400, "forgetting", "/api/reply", start | {"forgetting": -1}, {}),
        (422, '"j9" is not a square', "/api/mind", start | {"edits": {"j9": None}}, {}),
        (422, "is not a piece", "/api/reply", start | {"edits": {"e4": "<b>"}}, {}),
        (422, '"e2e4" is not legal at ply 1', "/api/reply", {"moves": ["e2e4", "e2e4"]}, {}),
        (422, "blocked by the pawn on d2", "/api/move", start | {"move": "c1e3"}, {}),
        (422, "ended by checkmate", "/api/reply", {"moves": MATE}, {}),
    ]:
        got, answer = ask(url, path, body, **options)
        assert got == status, answer
        assert words in answer["error"]
    assert ask(url, "/api/reply", start, Origin=url.rstrip("/"))[0] == 200


def test_a_port_in_use_is_named(serve, built):
    port = urlsplit(serve("micro")).port
    with pytest.raises(daydream.DaydreamError, match=f"Port {port} is in use"):
        PlayServer(Table(daydream.load(built("micro")), "tiny", Knobs(1)), port)


@pytest.mark.parametrize("name", ["grand", "micro-reference"])
def test_a_game_goes_on_past_the_context(serve, built, name):
    url, dreamer = serve(name), daydream.load(built(name))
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


def test_a_rule_set_that_only_the_engine_plays(serve, built, rules_of):
    url = serve("regular", dreamer=replace(daydream.load(built("regular")), rules=rules_of("kingofthehill")))
    walk = ["e2e3", "a7a6", "e1e2", "a6a5", "e2d3", "a5a4"]
    assert ask(url, "/api/reply", {"moves": walk[:-1]})[1]["position"]["white"]
    outcome = ask(url, "/api/move", {"moves": walk, "move": "d3d4"})[1]["position"]["outcome"]
    assert outcome == {"ending": "variant_end", "result": "1-0"}


def test_the_pgn_reads_back(serve):
    request = {"moves": MATE, "side": "black", "near_misses": [[], [], ["a1a5", "}"], []]}
    game = chess.pgn.read_game(io.StringIO(ask(serve("regular", "tiny"), "/api/pgn", request)[1]["pgn"]))
    assert [move.uci() for move in game.mainline_moves()] == MATE
    assert [game.headers[tag] for tag in ("White", "Black", "Result")] == ["Daydream tiny", "You", "0-1"]
    assert "a1a5" in str(game)


def centre(page, square):
    box = page.locator(f"[data-square={square}]").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def await_turn(page):
    """Hurry the page's clock until it is the person's move."""
    for _ in range(500):
        if page.text_content("#status").startswith("Your move"):
            return
        page.clock.run_for(1000)
    pytest.fail(f"the page is stuck at: {page.text_content('#status')}")


def test_playing_by_click_and_drag_with_undo_and_download(serve, visit, markup):
    page = visit(serve("regular", markup))
    assert page.text_content("#tier") == markup
    page.locator("#dreaminess").fill("0.9")
    with page.expect_request("**/api/reply") as asked:
        page.mouse.click(*centre(page, "e2"))
        assert page.locator(".reachable").count() == 2
        page.mouse.click(*centre(page, "e4"))
    assert asked.value.post_data_json == {
        "moves": ["e2e4"],
        "game": 0,
        "dreaminess": 0.9,
        "forgetting": 0.5,
        "edits": {},
    }
    await_turn(page)
    assert page.locator(".ghost").count() == len(asked.value.response().json()["ply"]["misses"])

    page.mouse.move(*centre(page, "g1"))
    page.mouse.down()
    page.mouse.move(*centre(page, "f3"), steps=3)
    page.mouse.up()
    expect(page.locator("[data-piece=Nf3]")).to_have_count(1)
    page.click("#undo")  # perhaps while the dreamer is still at it
    page.clock.run_for(10_000)
    expect(page.locator("[data-piece=Ng1]")).to_have_count(1)

    page.fill("#typed input", "a1a5")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("the rook on a1 is blocked by the pawn on a2")
    with page.expect_download() as download:
        page.click("#pgn")
    moves = list(chess.pgn.read_game(io.StringIO(download.value.path().read_text())).mainline_moves())
    assert (len(moves), moves[0].uci()) == (2, "e2e4")


def test_a_piece_is_taken_out_of_its_mind_and_another_planted(serve, visit, built):
    page, dreamer = visit(serve("micro")), daydream.load(built("micro"))
    page.click("#edit")
    page.mouse.click(*centre(page, "b1"))
    page.get_by_label("Plant a black queen").click()
    edits = {"b1": None, "c3": "q"}
    with page.expect_response(lambda response: response.request.post_data_json["edits"] == edits) as answer:
        page.mouse.click(*centre(page, "c3"))
    moves, shown = zip(
        *((each["move"], each["probability"]) for each in answer.value.json()["choices"]), strict=True
    )
    assert shown == pytest.approx(dreamer.probabilities([], moves, edits=edits), rel=0.01)
    assert shown != pytest.approx(dreamer.probabilities([], moves), rel=0.01)
    expect(page.locator("#ledger li code")).to_have_text(list(moves))
    expect(page.locator(".edits [data-memory='.b1'], .edits [data-memory=qc3]")).to_have_count(2)

    # Its reply is made with the edits, less the one whose square the move has changed.
    page.click("#edit")
    with page.expect_request("**/api/reply") as asked:
        page.mouse.click(*centre(page, "b1"))
        page.mouse.click(*centre(page, "a3"))
    assert asked.value.post_data_json["edits"] == {"c3": "q"}
    await_turn(page)
    page.click("[value=white]")
    expect(page.locator(".edits .memory")).to_have_count(0)


def test_a_gpt_has_no_mind_to_edit(serve, visit):
    url = serve("micro-reference")
    assert visit(url).locator("#forgetting, #edit").count() == 0
    for route, request in [("reply", {"forgetting": 0.5}), ("mind", {})]:
        status, answer = ask(url, f"/api/{route}", {"moves": []} | request)
        assert (status, answer["error"][:18]) == (422, "Only a board model")


@pytest.mark.parametrize(
    ("given", "first"), [({}, 0.5), ({"dreaminess": 0.3}, 0), ({"forgetting": 0.2}, 0.2)]
)
def test_the_page_opens_with_forgetting_unless_told_otherwise(built, given, first):
    assert f'"forgetting":{first},' in Table(daydream.load(built("micro")), "tiny", Knobs(1, **given)).page()


def test_a_promotion_is_chosen_and_may_be_declined(serve, visit, built):
    dreamer = daydream.load(built("grand"))
    rules = replace(dreamer.rules, start_fen="11k/12/12/5P6/12/12/12/12/12/KQ10 w - - 0 1")
    page = visit(
        serve("grand", dreamer=replace(dreamer, rules=rules)),
        has_touch=True,
        viewport={"width": 390, "height": 480},
    )
    for choice, piece in [("chancellor", "Cf8"), ("stay a pawn", "Pf8")]:
        page.touchscreen.tap(*centre(page, "f7"))
        page.touchscreen.tap(*centre(page, "f8"))
        expect(page.locator("#promotion button:visible")).to_have_count(6)  # no second queen
        page.locator("#promotion button", has_text=choice).click()
        expect(page.locator(f"[data-piece={piece}]")).to_have_count(1)
        page.click("#undo")
        page.evaluate("scrollTo(0, 0)")


def test_playing_black_and_watching_without_end(serve, visit):
    page = visit(serve("micro"))
    page.click("[value=black]")
    await_turn(page)
    expect(page.locator("#ledger h2")).to_contain_text("Move 1, White")
    assert centre(page, "a1")[1] < centre(page, "a5")[1]

    # The page's own copy of its settings, with games short enough to see one end.
    html = page.request.get(page.url).text().replace('"watch_plies":200', '"watch_plies":3')
    page.route(page.url, lambda route: route.fulfill(body=html, content_type="text/html"))
    page.reload()
    asked = []
    page.on("request", lambda request: asked.append(request.post_data_json))
    page.click("[value=watch]")
    for _ in range(500):
        if len(asked) < 5:
            page.clock.run_for(1000)
    assert [(request["game"], len(request["moves"])) for request in asked[:5]] == [
        (1, 0),
        (1, 1),
        (1, 2),
        (2, 0),
        (2, 1),
    ]
