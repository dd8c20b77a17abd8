import json

import chess
import pytest
from click.testing import CliRunner

from daydream.cli.rate import rate

OPENING = "1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 4. c3 Nf6 5. d3 d6 6. O-O O-O 7. Re1 a6 8. Bb3 Ba7 9. h3 h6"


@pytest.fixture(scope="module")
def event(markup, rules_of, tmp_path_factory):
    """The page's address, and the JSON. White gives a queen away in one game, Black a knight in the other."""
    folder = tmp_path_factory.mktemp("event")
    name = markup.replace('"', '\\"')
    (folder / "event.pgn").write_text(
        f'[White "Al"]\n[Black "Bo"]\n\n{OPENING} 10. Qd2 Re8 11. Qxh6 gxh6 0-1\n\n'
        f'[White "Bo"]\n[Black "{name}"]\n\n{OPENING} 10. Nbd2 Nh5 11. Nf1 Ng3 12. Nxg3 1-0\n'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        patch.setattr(
            "daydream.game.variants.verification.load_rules", lambda name, _: rules_of(name)
        )  # verified once
        arguments = [
            str(folder / "event.pgn"),
            "--by-player",
            "--by-phase",
            "--json",
            "--page",
            str(folder / "event.html"),
        ]
        found = json.loads(CliRunner().invoke(rate, arguments, catch_exceptions=False).stdout)
    return (folder / "event.html").as_uri(), found


def attributes(locator, name):
    return locator.evaluate_all("(nodes, name) => nodes.map((node) => node.getAttribute(name))", name)


@pytest.mark.parametrize("kind", ["worst_errors", "hardest_turns"])
def test_each_board_has_its_position_and_both_moves(visit, event, kind):
    address, found = event
    cards = visit(address).locator(f"#{kind} figure").all()
    assert cards
    for card, moment in zip(cards, found[kind], strict=True):
        pieces = chess.Board(moment["fen"]).piece_map()
        assert set(attributes(card.locator("[data-piece]"), "data-piece")) == {
            piece.symbol() + chess.square_name(square) for square, piece in pieces.items()
        }
        moves = [move for move in (moment["better"], moment["played"]) if move]
        assert attributes(card.locator(".offers path"), "data-move") == [move["uci"] for move in moves]
        assert attributes(card.locator("path.played"), "data-move") == [move["uci"] for move in moves[1:]]
        assert all(move["san"] in card.locator("figcaption").inner_text() for move in moves)


def test_a_name_in_the_table_leads_to_that_players_turns_and_games(visit, event, markup):
    page = visit(event[0], viewport={"width": 390, "height": 720})
    assert "Played 11.Qxh6" in page.locator("#worst_errors figure").first.inner_text()
    page.get_by_role("link", name=markup).click()
    page.wait_for_selector("#chosen")
    page.reload()
    assert page.inner_text("#chosen b") == markup
    assert set(page.locator(".moment h3").all_inner_texts()) == {markup}
    assert "Played 11…Ng3" in page.locator("#worst_errors figure").first.inner_text()
    assert attributes(page.locator(".game:visible"), "data-game") == ["2"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("link", name="Back to all the players").click()
    page.wait_for_selector("#chosen", state="hidden")
    assert page.locator(".game:visible").count() == 2


def test_a_player_with_a_few_moves_gets_a_bar_and_one_with_fewer_gets_none(visit, accessibility, event):
    address, found = event
    assert [player["ipr"] is None for player in found["players"]] == [False, True, True]
    page = visit(address, viewport={"width": 390, "height": 720})
    assert page.locator("#players .interval").count() == 1
    assert "A player with no bar has too few moves" in page.inner_text("main")
    assert page.locator("#phases tr").count() == 4
    assert accessibility(page) == []


def test_players_with_too_few_moves_are_said_to_have_no_rating(visit, accessibility, tmp_path):
    (tmp_path / "short.pgn").write_text(f'[White "Al"]\n[Black "Bo"]\n\n{OPENING} *\n')
    arguments = [str(tmp_path / "short.pgn"), "--by-player", "--page", str(tmp_path / "short.html")]
    CliRunner().invoke(rate, arguments, catch_exceptions=False)
    page = visit((tmp_path / "short.html").as_uri(), viewport={"width": 390, "height": 720})
    assert "No player has enough moves" in page.inner_text("main")
    assert "The bar is" not in page.inner_text("main")
    assert accessibility(page) == []
