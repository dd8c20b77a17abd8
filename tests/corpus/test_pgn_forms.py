"""An ordinary file gives the same games as a clean one, and a bad game is skipped whole."""

import re

import pytest

from daydream.corpus import unpack
from daydream.corpus.pgn import lexer as scan
from daydream.util.errors import DaydreamError

from support.sample_games import dump, moves_of

FIRST = """\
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
SECOND = '[Event "b"]\n[Result "0-1"]\n\n1. f3 e5 2. g4 Qh4# 0-1\n\n'
CLEAN = FIRST + SECOND
UCI = "e2e4 g8f6 e4e5 d7d5 e5d6 b8c6 d6c7 c8g4 c7d8q e8d8 g1f3 e7e6 f1e2 f8e7 e1g1"
MATE = ["f2f3", "e7e5", "g2g4", "d8h4"]
UNKNOWN = dict.fromkeys(
    ["id", "white", "black", "white_elo", "black_elo", "date", "time_control", "termination"]
) | {"origin": "file:games.pgn", "random_plies": None, "split": None}
ROWS = [
    UNKNOWN | {
        "moves": UCI.split(), "result": "1/2-1/2", "id": "AbCd1234", "white": "Müller", "black": "O'Neil",
        "white_elo": 1500, "black_elo": 1600, "date": "2018.01.02", "time_control": "300+3",
        "termination": "Normal",
    },
    UNKNOWN | {"moves": MATE, "result": "0-1"},
]  # fmt: skip


def swap(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new)


FORMS = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "latin-1": CLEAN.encode("latin-1"),
    "joined files with BOMs": f"\ufeff{FIRST}\ufeff{SECOND}",
    "crlf": swap("\n", "\r\n"),
    "cr": swap("\n", "\r"),
    "dos end mark": CLEAN.rstrip() + "\x1a",
    "no last newline": CLEAN.rstrip(),
    "no blank lines": swap("\n\n", "\n"),
    "extra blank lines": swap("\n", "\n\n\n"),
    "one line": swap("\n", " "),
    "indented": swap("\n", " \n\t "),
    "text above": "THE WEEK IN CHESS {1500\n[see below]\n1. Carlsen 7.5 1-0\n2018 (final\n\n" + CLEAN,
    "open braces above": "{\n" * 300_000 + CLEAN,
    "text between and below": f"{FIRST}Round 2\n-----\n{SECOND}End.",
    "clocks": swap("e4 Nf6", "e4 { [%clk 0:05:00] } 1... Nf6 {\n[%clk\n0:05:00]}"),
    "comment full of traps": swap("Nf6", 'Nf6 {see\n\n[Event "x"]\n\n1. d4 ( ; 1-0}'),
    "comments around the moves": swap("1. e4", "{a}{b} 1. e4").replace("0-1\n\n", "0-1 {mate\n1. e4 *}\n"),
    "line comments": swap("Nf6 ", "Nf6 ; { 1-0\n% ( 0-1\n"),
    "variations": swap("Nf6", "Nf6 (1... e5 (1... c5 {)} 2. -- 1-0) 2. Ke2)(1... d5)"),
    "nags": swap("e4 Nf6 2. e5", "e4$1 $14 Nf6?! +- 2. e5 !! ± N"),
    "zeros": swap("O-O", "0-0"),
    "en passant mark": swap("exd6", "exd6 e.p."),
    "attached en passant mark": swap("exd6", "exd6ep"),
    "bare promotion": swap("=Q+", "Q"),
    "figurines": swap("Nf6", "♞f6").replace("Nf3", "♘f3").replace("=Q", "=♕").replace("Kx", "♚×"),
    "long algebraic": swap("e4 Nf6", "e2-e4 Ng8-f6").replace("exd6", "e5xd6"),
    "uci": re.sub(r"1\. e4.*O-O", UCI, CLEAN),
    "tight numbers": re.sub(r"(\d\.) ", r"\1", CLEAN),
    "numbers without dots": re.sub(r"(\d)\. ", r"\1 ", CLEAN),
    "word processor": swap("e4 Nf6", "e4\xa01…Nf6").replace("O-O 1/2-1/2", "O–O ½–½"),
    "copied from a web page": swap(" ", "\xa0"),
    "windows word processor": swap("e4 Nf6", "e4\xa01…Nf6")
    .replace("O-O 1/2-1/2", "O-O ½-½")
    .encode("cp1252"),
    "result only in the tag": swap("# 0-1", "# *"),
    "results only in the tags": swap(" 1/2-1/2\n", "\n").replace("# 0-1", "#"),
    "results only in comments": re.sub(r"\[Result .*\n", "", swap(" 1/2-1/2\n", " {Agreed, ½-½}\n")).replace(
        "# 0-1", "# { 0-1 Black mates. }"
    ),
    "a comment on another game": swap(" 1/2-1/2\n", " {As in the first round, 1-0}\n"),
    "king takes rook": swap("O-O", "e1h1"),
    "king takes rook, in long algebraic": swap("O-O", "Ke1xh1"),
    **{
        f"rights as {rights}": swap(
            '[Event "b"]', f'[FEN "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w {rights} - 0 1"]'
        )
        for rights in ("HAha", "AHah", "KAkq")
    },
    "decomposed accents": swap("ü", "u\u0308"),
    "day first": swap("2018.01.02", "02.01.2018"),
    "a title that names a column": "Moves\n\n" + CLEAN,
    "question marks": swap('[Event "b"]', '[White "?"]\n[WhiteElo "?"]\n[BlackElo ""]\n[Date "????.??.??"]'),
    "no tags": swap('[Event "b"]\n[Result "0-1"]\n', ""),
    "loose tags": swap('[WhiteElo "1500"]', "[whiteelo 1500]").replace('[Black "O', '[ Black  "O'),
    "other date": swap('[Date "2018.01.02"]', '[UTCDate "2018-1-2"]'),
    "standard start": swap(
        '[Event "b"]',
        '[Variant "From Position"]\n[FEN "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"]',
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_file_gives_the_clean_games(read_back, form):
    rows, report = read_back(FORMS[form])
    assert (rows, report.read) == (ROWS, 2)


def test_tag_values_are_unescaped(read_back):
    rows, _ = read_back('[White "a \\"b\\"] \\\\"]\n[Black "Al "Ace" Ng"]\n[Site "C:\\"]\n1. e4 *')
    assert (rows[0]["white"], rows[0]["black"]) == ('a "b"] \\', 'Al "Ace" Ng')


BAD = [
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
    ("1. e4 {" + "x" * scan.MAX_GAME_BYTES + "} *", "too long", "limit of 1,048,576 bytes"),
    ("1. " + "Nf3 Nf6 Ng1 Ng8\n" * 70_000 + "*", "too long", "limit"),
]


@pytest.mark.parametrize("later_comment", ["", "{x} "])
@pytest.mark.parametrize(("text", "reason", "words"), BAD, ids=[f"{bad[1]} {bad[2]}" for bad in BAD])
def test_a_bad_game_is_skipped_whole_and_named(read_back, text, reason, words, later_comment):
    rows, report = read_back(f'{FIRST}[Event "bad"]\n{text}\n\n{SECOND.replace("2. ", later_comment)}')
    assert rows == ROWS
    assert report.skipped == {reason: 1}
    assert "games.pgn, game 2 (line 1" in report.examples[0]
    assert words in report.examples[0]


def test_variations_may_nest_up_to_the_limit(read_back):
    assert read_back(swap("Nf6", "Nf6" + "(" * 100 + ")" * 100))[0] == ROWS


def test_a_file_cut_anywhere_gives_only_whole_games(read_back):
    for cut in range(1, len(FIRST.rstrip()) - len("1/2-1/2") + 1, 3):
        assert read_back(SECOND + FIRST[:cut])[0] == ROWS[1:], cut


@pytest.mark.parametrize(
    ("ending", "result"),
    [("{1-0}", "1-0"), ("{Black resigns. 1-0}", "1-0"), ("; 0-1", "0-1"), ("(½-½)", "1/2-1/2"), ("{*}", "*")],
)
def test_a_result_in_a_comment_ends_the_last_game(read_back, ending, result):
    rows, _ = read_back(f'[Event "a"]\n\n1. e4 e5 {ending}')
    assert [(row["moves"], row["result"]) for row in rows] == [(["e2e4", "e7e5"], result)]


@pytest.mark.parametrize(
    "ending",
    ["", "+/-", "{1/2 an hour left}", "{1-0} 2. Nf3", "(1... c5 2. c3 0-1)", "2. Qh5#"],
)
def test_a_last_game_with_no_result_and_no_mate_is_cut_short(read_back, ending):
    rows, report = read_back(f'{CLEAN}[Result "1-0"]\n\n1. e4 e5 {ending}')
    assert (rows, report.skipped) == (ROWS, {"cut short": 1})


def test_a_file_joined_to_a_cut_one_does_not_make_its_game_whole(read_back):
    rows, report = read_back('[Event "a"]\n\n1. e4 e5 2. Nf3' + CLEAN)
    assert (rows, report.skipped) == (ROWS, {"cut short": 1})


def test_games_with_neither_tags_nor_results_end_at_the_next_first_move(read_back):
    rows, _ = read_back("1. e4 !\n1... e5\n2. Nf3\n\n1. f3 e5\n2. g4 Qh4")
    assert moves_of(rows) == [["e2e4", "e7e5", "g1f3"], MATE]


def test_a_game_forfeited_in_play_keeps_its_moves(read_back):
    (row,), _ = read_back('[Result "-/+"]\n\n1. e4 e5 -/+')
    assert (row["moves"], row["result"], row["termination"]) == (["e2e4", "e7e5"], "0-1", "forfeit")


def test_only_the_first_few_bad_games_are_named(read_back, caplog):
    _, report = read_back(CLEAN + "1. e5 *\n" * 20 + "1. e4 -- *\n")
    assert report.skipped == {"illegal move": 20, "null move": 1}
    assert re.findall(r"line (\d+)", caplog.text) == ["19", "20", "21", "22", "23"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_games_and_line_numbers_survive_block_boundaries(read_back, monkeypatch, encoding):
    text = (dump(60).decode() + "% " + "é" * 20_000 + "\n") * 40
    monkeypatch.setattr(unpack, "BLOCK", 50_021)
    rows, report = read_back((text + "1. e5 *").replace("\n", "\r\n").encode(encoding))
    assert [row["white"] for row in rows] == [str(n) for n in range(60)] * 40
    assert f"game 2,401 (line {len(text.splitlines()) + 1:,})" in report.examples[0]


def test_more_games_than_one_scan_holds(read_back):
    rows, report = read_back("e2e4\n" * 9000 + "e2e5\nd2d4\n")
    assert moves_of(rows) == [["e2e4"]] * 9000 + [["d2d4"]]
    assert "game 9,001 (line 9,001)" in report.examples[0]


@pytest.mark.parametrize(
    "text",
    [
        f"{UCI}\nf2f3 e7e5 g2g4 d8h4",
        f"\ufeff# my games\r\n\r\n{UCI.upper()} \r\n\r\nf3 e5 g4 Qh4# 0-1\r\n",
        f'{UCI.replace(" ", ",")},,\n"f2f3";"e7e5";"g2g4";"d8h4"\n',
        f"1. {UCI}\n1. f3 e5 2. g4 Qh4#\n",
        f"1. {UCI}\n1. f3 e5 2. g4 Qh4# 0-1\n",
        f"{UCI.split()}\n{MATE}\n",
        f"# id, moves\n{UCI}\n; a remark\nf3 e5 g4 Qh4#\n",
        f";1.{UCI}\n;1.f3 e5 2.g4 Qh4#\n",
        f";1.{UCI} 1/2-1/2;1.f3 e5 2.g4 Qh4#",
        f"; 1. {UCI} ;1.f3 e5 2.g4 Qh4#",
        f"transcript\n;1.{UCI}\n;1.f3 e5 2.g4 Qh4#\n",
    ],
)
def test_move_lists(read_back, text):
    assert moves_of(read_back(text)[0]) == [UCI.split(), MATE]


def test_an_overlong_line_of_a_move_list_is_one_skipped_game(read_back):
    rows, report = read_back("g1f3 g8f6 f3g1 f6g8 " * 300_000 + "\ne2e4\n")
    assert (moves_of(rows), report.skipped) == ([["e2e4"]], {"too long": 1})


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
def test_a_file_with_no_usable_game_names_the_cause(read_back, content, cause):
    with pytest.raises(DaydreamError, match=f"games.pgn.*{cause}"):
        read_back(content)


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
def test_a_malformed_tag_replaces_no_sound_one(read_back, tags, white):
    rows, report = read_back(f'[Event "Club"]\n{tags}\n\n1. e4 e5 1-0\n')
    assert ([row["white"] for row in rows], report.read) == ([white], 1)


@pytest.mark.parametrize(
    ("tag", "clock", "stored"),
    [
        ("90+30", "1:29:50", "5400+30"),
        ("3+2", "0:03:01", "180+2"),
        ("25", "0:24:58", "1500"),
        ("90+30", "0:01:30", "90+30"),
        ("15+180", "0:03:15", "15+180"),
        ("5400+30", "1:30:20", "5400+30"),
    ],
)
def test_clock_comments_show_a_time_control_to_be_in_minutes(read_back, tag, clock, stored):
    game = '[TimeControl "{}"]\n\n1. e4 c6 {} 2. d4 1-0\n\n'
    rows, _ = read_back(game.format("60+0", "") + game.format(tag, f"{{ [%clk {clock}] }}"))
    assert [row["time_control"] for row in rows] == ["60+0", stored]


def test_a_game_past_the_limit_on_plies_is_skipped(read_back):
    rows, report = read_back("Nf3 Nf6 Ng1 Ng8 " * 5000 + "\n" + "Nf3 Nf6 Ng1 Ng8 " * 5000 + "e4\n")
    assert ([len(row["moves"]) for row in rows], report.skipped) == ([20_000], {"too long": 1})
