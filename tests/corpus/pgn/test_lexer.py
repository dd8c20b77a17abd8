"""PGN as people really write it gives the same games as clean PGN, and a bad game is skipped whole."""

import re

import pytest

from daydream.corpus import unpack
from daydream.corpus.pgn import lexer
from daydream.util.errors import DaydreamError

from support.sample_games import moves_of, numbered_pgn, white_players

FIRST_GAME = """\
[Event "Café"]
[Site "https://lichess.org/AbCd1234"]
[Date "2018.01.02"]
[White "Müller"]
[Black "O'Neil"]
[Result "1/2-1/2"]
[WhiteElo "1500"]
[BlackElo "1600"]
[TimeControl "300+3"]
[Termination "Normal"]

1. e4 Nf6 2. e5 d5 3. exd6 Nc6 4. dxc7 Bg4 5. cxd8=Q+ Kxd8 6. Nf3 e6 7. Be2 Be7 8. O-O 1/2-1/2

"""
SECOND_GAME = '[Event "b"]\n[Result "0-1"]\n\n1. f3 e5 2. g4 Qh4# 0-1\n\n'
CLEAN = FIRST_GAME + SECOND_GAME
FIRST_MOVES = "e2e4 g8f6 e4e5 d7d5 e5d6 b8c6 d6c7 c8g4 c7d8q e8d8 g1f3 e7e6 f1e2 f8e7 e1g1"
FOOLS_MATE = ["f2f3", "e7e5", "g2g4", "d8h4"]
ROW_WITHOUT_TAGS = {
    **dict.fromkeys(["id", "white", "black", "white_elo", "black_elo", "date", "time_control"]),
    **dict.fromkeys(["termination", "random_plies", "split"]),
    "origin": "file:games.pgn",
}
CLEAN_ROWS = [
    {
        **ROW_WITHOUT_TAGS,
        "moves": FIRST_MOVES.split(),
        "result": "1/2-1/2",
        "id": "AbCd1234",
        "white": "Müller",
        "black": "O'Neil",
        "white_elo": 1500,
        "black_elo": 1600,
        "date": "2018.01.02",
        "time_control": "300+3",
        "termination": "Normal",
    },
    {**ROW_WITHOUT_TAGS, "moves": FOOLS_MATE, "result": "0-1"},
]


def clean_with(old, new):
    """Return the clean PGN with one piece of text replaced, wherever it occurs."""
    assert old in CLEAN
    return CLEAN.replace(old, new)


# Each of these must give CLEAN_ROWS.
FORMS = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "latin-1": CLEAN.encode("latin-1"),
    "joined files with BOMs": f"\ufeff{FIRST_GAME}\ufeff{SECOND_GAME}",
    "crlf": clean_with("\n", "\r\n"),
    "cr": clean_with("\n", "\r"),
    "dos end mark": CLEAN.rstrip() + "\x1a",
    "no last newline": CLEAN.rstrip(),
    "no blank lines": clean_with("\n\n", "\n"),
    "extra blank lines": clean_with("\n", "\n\n\n"),
    "one line": clean_with("\n", " "),
    "indented": clean_with("\n", " \n\t "),
    "text above": "THE WEEK IN CHESS {1500\n[see below]\n1. Carlsen 7.5 1-0\n2018 (final\n\n" + CLEAN,
    "open braces above": "{\n" * 300_000 + CLEAN,
    "text between and below": f"{FIRST_GAME}Round 2\n-----\n{SECOND_GAME}End.",
    "clocks": clean_with("e4 Nf6", "e4 { [%clk 0:05:00] } 1... Nf6 {\n[%clk\n0:05:00]}"),
    "comment full of traps": clean_with("Nf6", 'Nf6 {see\n\n[Event "x"]\n\n1. d4 ( ; 1-0}'),
    "comments around the moves": clean_with("1. e4", "{a}{b} 1. e4").replace(
        "0-1\n\n", "0-1 {mate\n1. e4 *}\n"
    ),
    "line comments": clean_with("Nf6 ", "Nf6 ; { 1-0\n% ( 0-1\n"),
    "variations": clean_with("Nf6", "Nf6 (1... e5 (1... c5 {)} 2. -- 1-0) 2. Ke2)(1... d5)"),
    "nags": clean_with("e4 Nf6 2. e5", "e4$1 $14 Nf6?! +- 2. e5 !! ± N"),
    "zeros": clean_with("O-O", "0-0"),
    "en passant mark": clean_with("exd6", "exd6 e.p."),
    "attached en passant mark": clean_with("exd6", "exd6ep"),
    "bare promotion": clean_with("=Q+", "Q"),
    "figurines": clean_with("Nf6", "♞f6").replace("Nf3", "♘f3").replace("=Q", "=♕").replace("Kx", "♚×"),
    "long algebraic": clean_with("e4 Nf6", "e2-e4 Ng8-f6").replace("exd6", "e5xd6"),
    "uci": re.sub(r"1\. e4.*O-O", FIRST_MOVES, CLEAN),
    "tight numbers": re.sub(r"(\d\.) ", r"\1", CLEAN),
    "numbers without dots": re.sub(r"(\d)\. ", r"\1 ", CLEAN),
    "word processor": clean_with("e4 Nf6", "e4\xa01…Nf6").replace("O-O 1/2-1/2", "O–O ½–½"),
    "copied from a web page": clean_with(" ", "\xa0"),
    "windows word processor": clean_with("e4 Nf6", "e4\xa01…Nf6")
    .replace("O-O 1/2-1/2", "O-O ½-½")
    .encode("cp1252"),
    "result only in the tag": clean_with("# 0-1", "# *"),
    "results only in the tags": clean_with(" 1/2-1/2\n", "\n").replace("# 0-1", "#"),
    "results only in comments": re.sub(
        r"\[Result .*\n", "", clean_with(" 1/2-1/2\n", " {Agreed, ½-½}\n")
    ).replace("# 0-1", "# { 0-1 Black mates. }"),
    "a comment on another game": clean_with(" 1/2-1/2\n", " {As in the first round, 1-0}\n"),
    "king takes rook": clean_with("O-O", "e1h1"),
    "king takes rook, in long algebraic": clean_with("O-O", "Ke1xh1"),
    **{
        f"rights as {rights}": clean_with(
            '[Event "b"]', f'[FEN "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w {rights} - 0 1"]'
        )
        for rights in ("HAha", "AHah", "KAkq")
    },
    "decomposed accents": clean_with("ü", "u\u0308"),
    "day first": clean_with("2018.01.02", "02.01.2018"),
    "a title that names a column": "Moves\n\n" + CLEAN,
    "question marks": clean_with(
        '[Event "b"]', '[White "?"]\n[WhiteElo "?"]\n[BlackElo ""]\n[Date "????.??.??"]'
    ),
    "no tags": clean_with('[Event "b"]\n[Result "0-1"]\n', ""),
    "loose tags": clean_with('[WhiteElo "1500"]', "[whiteelo 1500]").replace('[Black "O', '[ Black  "O'),
    "other date": clean_with('[Date "2018.01.02"]', '[UTCDate "2018-1-2"]'),
    "standard start": clean_with(
        '[Event "b"]',
        '[Variant "From Position"]\n[FEN "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"]',
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_file_gives_the_clean_games(import_content, form):
    rows, report = import_content(FORMS[form])
    assert rows == CLEAN_ROWS
    assert report.read == 2


def test_tag_values_are_unescaped(import_content):
    rows, _ = import_content('[White "a \\"b\\"] \\\\"]\n[Black "Al "Ace" Ng"]\n[Site "C:\\"]\n1. e4 *')
    assert (rows[0]["white"], rows[0]["black"]) == ('a "b"] \\', 'Al "Ace" Ng')


# Each case has a game's text, the reason for which it is skipped, and a part of the explanation.
BAD_GAMES = [
    ("1. e4 e5\n2. Ke3 1-0", "illegal move", 'line 16): "Ke3" is not legal at ply 3'),
    ("1. e4 e5 2. Nf3 Nf6 3. Be2 Be7 4. Kg1 *", "illegal move", '"Kg1"'),
    ("1. e4 b6 2. Nf3 Ba6 3. g3 e6 4. Bg2 d6 5. O-O *", "illegal move", '"O-O"'),
    ("1. a1a1 *", "illegal move", '"a1a1"'),
    ("1. e4 d5 2. d5 *", "illegal move", '"d5"'),
    ("1. Nf3 e5 2. d3 e4 3. Nd2 *", "ambiguous move", '"Nd2"'),
    *((f"1. e4 {null} 2. d4 *", "null move", null) for null in ("--", "Z0", "0000")),
    ("1. e4 e5 2. Sf3 *", "unreadable move", "German piece letters"),
    ("1. e4 e5 { never closed", "cut short", "cut short"),
    ("1. e4 e5 ( 1... c5 1-0", "unpaired bracket", "brackets"),
    ("1. e4 ) e5 *", "unpaired bracket", "brackets"),
    ('[White "only tags"]', "cut short", "cut short"),
    ("1-0", "no moves", "no moves"),
    *((f'[Result "{mark}"]\n\n{mark}', "forfeit", "forfeit") for mark in ("+/-", "-/+", "--+", "+:-", "0-0")),
    *((f'[Result "+/-"]\n\n{end}', "forfeit", "forfeit") for end in ("", "*", "{no show} 1-0")),
    ('[Result "*"]\n\n+/-', "forfeit", "forfeit"),
    ("1. e4 e5 2. Nf3 Nf6 3. e1h1 *", "illegal move", '"e1h1"'),
    ("1. e4 e5 2. Nf3 Nf6 3. Be2 Be7 4. Kh1 *", "illegal move", '"Kh1"'),
    ('[FEN "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w Hha - 0 1"]\n1. e4 *', "set-up position", "FEN"),
    ('[Variant "Atomic"]\n1. e4 *', "another variant", '"Atomic"'),
    ('[FEN "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBN1 w Qkq - 0 1"]\n1. e4 *', "set-up position", "FEN"),
    ('[FEN "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w - - 0 1"]\n1. e4 *', "set-up position", "FEN"),
    ("1. e4 " + "(" * 101 + ")" * 101 + " *", "nested too deep", "limit of 100"),
    ("1. e4 {" + "x" * lexer.MAX_GAME_BYTES + "} *", "too long", "limit of 1,048,576 bytes"),
    ("1. " + "Nf3 Nf6 Ng1 Ng8\n" * 70_000 + "*", "too long", "limit"),
]


@pytest.mark.parametrize("later_comment", ["", "{x} "])
@pytest.mark.parametrize(
    ("text", "reason", "explanation"),
    BAD_GAMES,
    ids=[f"{reason} {explanation}" for _, reason, explanation in BAD_GAMES],
)
def test_a_bad_game_is_skipped_whole_and_named(import_content, text, reason, explanation, later_comment):
    last_game = SECOND_GAME.replace("2. ", later_comment)
    rows, report = import_content(f'{FIRST_GAME}[Event "bad"]\n{text}\n\n{last_game}')
    assert rows == CLEAN_ROWS
    assert report.skipped == {reason: 1}
    assert "games.pgn, game 2 (line 1" in report.examples[0]
    assert explanation in report.examples[0]


def test_variations_may_nest_up_to_the_limit(import_content):
    assert import_content(clean_with("Nf6", "Nf6" + "(" * 100 + ")" * 100))[0] == CLEAN_ROWS


def test_a_file_cut_anywhere_gives_only_whole_games(import_content):
    for cut in range(1, len(FIRST_GAME.rstrip()) - len("1/2-1/2") + 1, 3):
        assert import_content(SECOND_GAME + FIRST_GAME[:cut])[0] == CLEAN_ROWS[1:], cut


@pytest.mark.parametrize(
    ("ending", "result"),
    [("{1-0}", "1-0"), ("{Black resigns. 1-0}", "1-0"), ("; 0-1", "0-1"), ("(½-½)", "1/2-1/2"), ("{*}", "*")],
)
def test_a_result_in_a_comment_ends_the_last_game(import_content, ending, result):
    rows, _ = import_content(f'[Event "a"]\n\n1. e4 e5 {ending}')
    assert [(row["moves"], row["result"]) for row in rows] == [(["e2e4", "e7e5"], result)]


@pytest.mark.parametrize(
    "ending",
    ["", "+/-", "{1/2 an hour left}", "{1-0} 2. Nf3", "(1... c5 2. c3 0-1)", "2. Qh5#"],
)
def test_a_last_game_with_no_result_and_no_mate_is_cut_short(import_content, ending):
    rows, report = import_content(f'{CLEAN}[Result "1-0"]\n\n1. e4 e5 {ending}')
    assert rows == CLEAN_ROWS
    assert report.skipped == {"cut short": 1}


def test_a_file_joined_to_a_cut_one_does_not_make_its_game_whole(import_content):
    rows, report = import_content('[Event "a"]\n\n1. e4 e5 2. Nf3' + CLEAN)
    assert rows == CLEAN_ROWS
    assert report.skipped == {"cut short": 1}


def test_games_with_neither_tags_nor_results_end_at_the_next_first_move(import_content):
    rows, _ = import_content("1. e4 !\n1... e5\n2. Nf3\n\n1. f3 e5\n2. g4 Qh4")
    assert moves_of(rows) == [["e2e4", "e7e5", "g1f3"], FOOLS_MATE]


def test_a_game_forfeited_in_play_keeps_its_moves(import_content):
    (row,), _ = import_content('[Result "-/+"]\n\n1. e4 e5 -/+')
    assert (row["moves"], row["result"], row["termination"]) == (["e2e4", "e7e5"], "0-1", "forfeit")


def test_only_the_first_few_bad_games_are_named(import_content, caplog):
    _, report = import_content(CLEAN + "1. e5 *\n" * 20 + "1. e4 -- *\n")
    assert report.skipped == {"illegal move": 20, "null move": 1}
    assert re.findall(r"line (\d+)", caplog.text) == ["19", "20", "21", "22", "23"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_games_and_line_numbers_survive_block_boundaries(import_content, monkeypatch, encoding):
    text = (numbered_pgn(60).decode() + "% " + "é" * 20_000 + "\n") * 40
    monkeypatch.setattr(unpack, "_BLOCK_BYTES", 50_021)
    rows, report = import_content((text + "1. e5 *").replace("\n", "\r\n").encode(encoding))
    assert white_players(rows) == [str(number) for number in range(60)] * 40
    assert f"game 2,401 (line {len(text.splitlines()) + 1:,})" in report.examples[0]


def test_a_text_may_have_more_games_than_one_call_of_the_lexer_takes(import_content):
    rows, report = import_content("e2e4\n" * 9000 + "e2e5\nd2d4\n")
    assert moves_of(rows) == [["e2e4"]] * 9000 + [["d2d4"]]
    assert "game 9,001 (line 9,001)" in report.examples[0]


@pytest.mark.parametrize(
    "text",
    [
        f"{FIRST_MOVES}\nf2f3 e7e5 g2g4 d8h4",
        f"\ufeff# my games\r\n\r\n{FIRST_MOVES.upper()} \r\n\r\nf3 e5 g4 Qh4# 0-1\r\n",
        f'{FIRST_MOVES.replace(" ", ",")},,\n"f2f3";"e7e5";"g2g4";"d8h4"\n',
        f"1. {FIRST_MOVES}\n1. f3 e5 2. g4 Qh4#\n",
        f"1. {FIRST_MOVES}\n1. f3 e5 2. g4 Qh4# 0-1\n",
        f"{FIRST_MOVES.split()}\n{FOOLS_MATE}\n",
        f"# id, moves\n{FIRST_MOVES}\n; a remark\nf3 e5 g4 Qh4#\n",
        f";1.{FIRST_MOVES}\n;1.f3 e5 2.g4 Qh4#\n",
        f";1.{FIRST_MOVES} 1/2-1/2;1.f3 e5 2.g4 Qh4#",
        f"; 1. {FIRST_MOVES} ;1.f3 e5 2.g4 Qh4#",
        f"transcript\n;1.{FIRST_MOVES}\n;1.f3 e5 2.g4 Qh4#\n",
    ],
)
def test_every_form_of_move_list_gives_the_same_games(import_content, text):
    assert moves_of(import_content(text)[0]) == [FIRST_MOVES.split(), FOOLS_MATE]


def test_an_overlong_line_of_a_move_list_is_one_skipped_game(import_content):
    rows, report = import_content("g1f3 g8f6 f3g1 f6g8 " * 300_000 + "\ne2e4\n")
    assert moves_of(rows) == [["e2e4"]]
    assert report.skipped == {"too long": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no game"),
        ("<html>\n<body>Not found</body>", '"<html>" is not a move'),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not text"),
        ('[Variant "Chess960"]\n1. e4 *', r"another variant: 1\).*Chess960"),
        ("b2b3 c4b3\n", "illegal move: 1.*name their rule set"),
        ("1. e4 e5\n2. Nf3\n", "no result"),
    ],
)
def test_a_file_with_no_usable_game_names_the_cause(import_content, content, cause):
    with pytest.raises(DaydreamError, match=f"games.pgn.*{cause}"):
        import_content(content)


@pytest.mark.parametrize(
    ("tags", "white"),
    [
        ('[White "Lane, Ada"]\n[White Title "GM"]', "Lane, Ada"),
        ('[White Title "GM"]\n[White "Lane, Ada"]', "Lane, Ada"),
        ('[White "Lane, Ada"]\n[White GM]', "Lane, Ada"),
        ('[White "Lane, Ada"]\n[White "GM', "Lane, Ada"),
        ('[White "Lane, Ada"]\n[Event Date "2024"]', "Lane, Ada"),
        ("[White Lane, Ada]", "Lane, Ada"),
        ('[White Elo "2100"]', None),
    ],
)
def test_a_malformed_tag_replaces_no_sound_one(import_content, tags, white):
    rows, report = import_content(f'[Event "Club"]\n{tags}\n\n1. e4 e5 1-0\n')
    assert white_players(rows) == [white]
    assert report.read == 1


def test_a_game_past_the_limit_on_plies_is_skipped(import_content):
    longest_game = "Nf3 Nf6 Ng1 Ng8 " * 5000
    rows, report = import_content(f"{longest_game}\n{longest_game}e4\n")
    assert [len(row["moves"]) for row in rows] == [20_000]
    assert report.skipped == {"too long": 1}
