"""Writing moves in SAN and replaying written moves, against python-chess and pyffish."""

import io
from dataclasses import replace

import chess
import chess.pgn
import pyffish
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daydream.game import san
from daydream.game.games import IllegalMove, new_game
from daydream.game.pgn import write_game
from daydream.game.rules import Backend

from support.sample_games import moves_of, random_chess_game, random_variant_game, to_pgn

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)
# Each castling of chess and of Capablanca's chess, and how it is written as the king taking its own rook.
KING_TAKES_ROOK = {
    "e1g1": "e1h1",
    "e8g8": "e8h8",
    "e1c1": "e1a1",
    "e8c8": "e8a8",
    "f1i1": "f1j1",
    "f8i8": "f8j8",
    "f1c1": "f1a1",
    "f8c8": "f8a8",
}
RULE_SETS = [
    "gardner",
    "grand-12x10",
    "capablanca",
    "torpedo",
    "pawn-back",
    "pawn-sideways",
    "self-capture",
    "no-castling-10",
]


def is_king_move(game, move):
    return game.board[game.rules.grid.parse(move).origin] in "Kk"


def test_san_agrees_with_python_chess(rules_of, import_content):
    games = [random_chess_game(seed, 250) for seed in range(15)]
    for moves in games:
        board = chess.Board()
        their_san = [board.san_and_push(chess.Move.from_uci(move)) for move in moves]
        assert san.to_san(rules_of("chess"), moves) == their_san
    assert moves_of(import_content("".join(map(to_pgn, games)))[0]) == games


@pytest.mark.parametrize("name", ["gardner", "grand", "capablanca"])
def test_san_agrees_with_pyffish(rules_of, name):
    rules = rules_of(name)
    moves = random_variant_game(rules, 3, 200)
    assert san.to_san(rules, moves) == pyffish.get_san_moves(name, rules.start_fen, moves)


@pytest.mark.parametrize("name", RULE_SETS)
def test_our_own_pgn_reads_back(rules_of, import_content, name):
    rules = rules_of(name)
    games = [random_variant_game(rules, seed, 250) for seed in range(6)]
    text = "".join(write_game(rules, moves, "*", {}, {0: "a}", 3: "b"}) for moves in games)
    assert moves_of(import_content(text, name)[0]) == games
    _, report_as_chess = import_content(text + "1. e4 *")
    assert report_as_chess.skipped == {"another variant": 6}


def test_a_rule_set_on_the_engine_reads_back(rules_of, import_content):
    rules = replace(rules_of("chess"), backend=Backend.ENGINE)
    text = to_pgn(random_chess_game(1, 60)) + "1. e5 *\n1. Nf3 e5 !? 2. d3 e4 3. Nd2 *\n1. e4 -- *"
    rows, report = import_content(text, rules)
    assert moves_of(rows) == [random_chess_game(1, 60)]
    assert report.skipped == {"illegal move": 1, "ambiguous move": 1, "null move": 1}


def every_piece_to_every_square(game):
    grid = game.rules.grid
    squares = [grid.name(square) for square in range(grid.squares)]
    origins = [square for square, piece in zip(squares, game.board, strict=True) if piece != "."]
    return {origin + target for origin in origins for target in squares}


def legal_move_by_word(game):
    """Return every UCI word that must be accepted in a position, with the move that it must give."""
    moves = {move: move for move in game.legal}
    for move in game.legal:
        if move in KING_TAKES_ROOK and is_king_move(game, move):
            moves[KING_TAKES_ROOK[move]] = move
    return moves


@pytest.mark.parametrize("name", ["chess", *RULE_SETS])
def test_the_compiled_replay_accepts_the_legal_moves_and_no_others(rules_of, import_content, name):
    rules = rules_of(name)
    game = new_game(rules)
    lines = []
    expected = []
    for ply, move in enumerate(random_variant_game(rules, 5, 70)):
        if ply in (20, 45) or (game.in_check and len(lines) < 5000):
            words = every_piece_to_every_square(game) | set(game.legal)
            lines += [" ".join([*game.moves, word]) for word in sorted(words)]
            accepted = legal_move_by_word(game)
            expected += [[*game.moves, accepted[word]] for word in sorted(accepted)]
        game.push(move)
    assert moves_of(import_content("\n".join(lines), name)[0]) == expected


@seeded
@given(seed=st.integers(0, 14), ply=st.integers(0, 120))
def test_loose_san_means_what_it_means_to_python_chess(rules_of, import_content, seed, ply):
    rules = rules_of("chess")
    moves = random_chess_game(seed, 250)[:ply]
    board = chess.Board()
    for move in moves:
        board.push_uci(move)
    game = new_game(rules, fen=board.fen())
    targets = sorted({move.uci()[2:4] for move in board.legal_moves})[:12]
    words = [prefix + target for prefix in ["", "N", "Bx", "R", "Ra", "N1", "Q", "dx"] for target in targets]
    words += ["O-O", "O-O-O"]
    expected_games = []
    for word in words:
        try:
            their_moves = [board.parse_san(word).uci()]
            expected_games.append(moves + their_moves)
        except ValueError:
            their_moves = []
        matches = san.matching_moves(game, san.parse(rules, word))
        assert (matches if len(matches) == 1 else []) == their_moves, word
    lines = [" ".join([*moves, word]) for word in words]
    rows, _ = import_content("\n".join([*lines, "e4"]))  # A file with no usable game would be an error.
    assert moves_of(rows) == [*expected_games, ["e2e4"]]


@settings(seeded, max_examples=300)
@given(word=st.text("abclxNKQO0129-=+#!ep.♘", max_size=7) | st.text(max_size=5))
def test_a_parsed_word_is_always_on_the_board(rules_of, word):
    if pattern := san.parse(rules_of("gardner"), word):
        assert pattern.wing or (0 <= pattern.target < 25 and pattern.file < 5 and pattern.rank < 5)
        assert not san.is_remark(word)


@settings(seeded, max_examples=200)
@given(origin=st.integers(0, 119), target=st.integers(0, 119), promotion=st.sampled_from(["", *"abcq"]))
def test_uci_is_parsed_on_ranks_of_two_digits(rules_of, origin, target, promotion):
    rules = rules_of("grand-12x10")
    pattern = san.parse(rules, rules.grid.name(origin) + rules.grid.name(target) + promotion)
    assert pattern == san.MovePattern("", origin % 12, origin // 12, target, promotion)


@seeded
@given(texts=st.lists(st.text('"\\]{}[;%\n\r é', max_size=12) | st.text(), min_size=3, max_size=3))
def test_any_text_is_safe_in_tags_and_comments(rules_of, import_content, texts):
    moves = random_chess_game(2)
    name, first_comment, last_comment = texts
    text = write_game(rules_of("chess"), moves, "1-0", {"White": name}, {0: first_comment, 29: last_comment})
    read_by_them = chess.pgn.read_game(io.StringIO(text))
    assert [move.uci() for move in read_by_them.mainline_moves()] == moves
    assert read_by_them.errors == []
    rows, _ = import_content(text * 2)
    assert moves_of(rows) == [moves, moves]
    if name.isprintable() and name.strip("? "):
        assert rows[0]["white"] == " ".join(name.split())


def test_a_comment_follows_its_ply(rules_of):
    text = write_game(rules_of("chess"), ["e2e4", "e7e5"], "*", {}, {0: "dreamt e2e5"})
    assert text.endswith('[Result "*"]\n\n1. e4 { dreamt e2e5 } 1... e5 *\n\n')
    with pytest.raises(IllegalMove):
        write_game(rules_of("chess"), ["e2e5"], "*", {})
