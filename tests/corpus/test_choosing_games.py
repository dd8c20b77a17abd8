"""Filters, quotas and samples, as a tier's source and as `daydream ingest`."""

import hashlib
import logging
import resource
import subprocess
import sys
from typing import get_args

import pytest
from click.testing import CliRunner

from daydream.cli.ingest import SPEEDS, ingest
from daydream.corpus.local_files import import_files
from daydream.corpus.schema import raw_inputs
from daydream.corpus.selection import speed
from daydream.settings import CorpusSettings
from daydream.settings.corpus import Speed
from daydream.util.errors import DaydreamError
from daydream.util.parquet import read_rows

from support.sample_games import chess_game, dump, pgn

USUAL = {"WhiteElo": 1400, "BlackElo": 1800, "TimeControl": "180+2", "Termination": "Normal"}
ODD = {
    "usual": {},
    "low": {"BlackElo": 1399},
    "high": {"WhiteElo": 1801},
    "unrated": {"WhiteElo": "?"},
    "short": {},
    "left": {"Termination": "Abandoned"},
    "bot": {"BlackTitle": "BOT"},
    "bullet": {"TimeControl": "60+1"},
    "clockless": {"TimeControl": "?"},
}
MIXED = "".join(
    pgn(chess_game(n, 9 if name == "short" else 10), White=name, **USUAL | tags)
    for n, (name, tags) in enumerate(ODD.items())
).encode()


@pytest.fixture
def choose(tmp_path, rules_of):
    """The White tags of the games that a tier takes from these files."""

    def run(*contents, games=None, **settings):
        paths = [tmp_path / str(n) / "games.pgn" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        corpus = CorpusSettings(source=["games.pgn"], games=games, **settings)
        run.report = import_files(paths, tmp_path / "out.parquet", rules_of("chess"), corpus)
        return [row["white"] for row in read_rows(tmp_path / "out.parquet")]

    return run


@pytest.fixture
def command(tmp_path, monkeypatch, rules_of):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("daydream.game.variants.verification.load_rules", rules_of)

    def run(content, options="", out="out.parquet"):
        (tmp_path / "in.pgn").write_bytes(content)
        result = CliRunner().invoke(
            ingest, ["in.pgn", "-o", out, "--force", *options.split()], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return [row["white"] for row in read_rows(tmp_path / out)]

    return run


@pytest.mark.parametrize(
    ("settings", "options", "dropped"),
    [
        ({}, "", []),
        ({"min_elo": 1400}, "--min-elo 1400", ["low", "unrated"]),
        ({"max_elo": 1800}, "--max-elo 1800", ["high", "unrated"]),
        ({"min_plies": 10}, "--min-plies 10", ["short"]),
        ({"abandoned": False}, "--no-abandoned", ["left"]),
        ({"bots": False}, "--no-bots", ["bot"]),
        ({"speeds": ["blitz", "rapid"]}, "--speed Blitz --speed rapid", ["bullet", "clockless"]),
    ],
)
def test_each_filter_drops_only_its_own(choose, command, settings, options, dropped):
    wanted = [name for name in ODD if name not in dropped]
    assert choose(MIXED, filter=settings) == command(MIXED, options) == wanted
    assert choose.report.filtered.total() == len(dropped)


def test_speeds_are_lichesss():
    clocks = {
        "15+0": "ultrabullet", "30+0": "bullet", "120+1": "bullet", "180": "blitz", "300+4": "blitz",
        "300+5": "rapid", "900+10": "rapid", "1500+0": "classical", "40/7200:3600": "classical",
        "-": "correspondence", "1/259200": "correspondence", "90 min": "classical", "": None,
    }  # fmt: skip
    assert {clock: speed(clock) for clock in clocks} == clocks
    assert get_args(Speed) == SPEEDS


def test_a_filter_that_leaves_nothing_names_its_setting(choose, command, tmp_path):
    with pytest.raises(
        DaydreamError, match=r"no ratings: 2.*min_elo to null and corpus.filter.max_elo to null"
    ):
        choose(b"e2e4\nd2d4\n", filter={"min_elo": 1400, "max_elo": 1800})
    with pytest.raises(DaydreamError, match=r"Leave out --min-elo\.$"):
        command(b"e2e4\n", "--min-elo 1 --no-bots")
    assert not list(tmp_path.glob("*out.parquet*"))


def test_the_quota_counts_distinct_games_and_stops_the_reading(choose):
    assert choose(dump(3), dump(60) + b"1. e5 *", b"no games", games=5) == list("01234")
    report = choose.report
    assert (report.read, report.kept, report.duplicates, report.skipped) == (8, 5, 3, {})


def test_a_short_source_warns_and_goes_on(choose, caplog):
    assert len(choose(dump(3), games=5)) == 3
    assert "3 games, short of the 5" in caplog.text


def test_a_sample_is_seeded_distinct_and_from_everywhere(choose, command):
    sample = choose(dump(60), games=20, sample=True)
    numbers = [int(name) for name in sample]
    assert numbers == sorted(set(numbers))
    assert (len(numbers), {number // 20 for number in numbers}) == (20, {0, 1, 2})
    assert choose(dump(3), dump(30), dump(60), dump(60), games=20, sample=True) == sample
    assert command(dump(60), "--games 20 --sample") == sample
    assert choose(dump(60), games=20, sample=True, seed=2) == command(
        dump(60), "--games 20 --sample --seed 2"
    )
    assert choose(dump(60), games=20, sample=True, seed=2) != sample
    assert len(choose(dump(60), games=99, sample=True)) == 60


def test_files_of_one_name_each_keep_their_hash(choose, tmp_path):
    choose(dump(3), MIXED)
    assert raw_inputs(tmp_path / "out.parquet") == {
        "games.pgn": hashlib.sha256(dump(3)).hexdigest(),
        "games.pgn (file 2)": hashlib.sha256(MIXED).hexdigest(),
    }


def test_a_failed_import_leaves_the_old_output(choose, tmp_path):
    choose(dump(3))
    before = (tmp_path / "out.parquet").read_bytes()
    with pytest.raises(DaydreamError, match="no usable game"):
        choose(dump(60), b"1. e5 *")
    assert [path.read_bytes() for path in tmp_path.glob("*out.parquet*")] == [before]


def test_a_write_that_fails_names_the_output_and_leaves_nothing(choose, tmp_path):
    choose(b"e2e4\n")
    (tmp_path / "out.parquet").unlink()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            choose(b"e2e4\n")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.filename == str(tmp_path / "out.parquet")
    assert not list(tmp_path.glob("*out.parquet*"))


def test_ingest_keeps_duplicates_and_says_so(command, caplog):
    caplog.set_level(logging.INFO)
    assert command(dump(3) * 2) == list("012012")
    assert "3, kept; --distinct drops them" in caplog.text
    assert command(dump(3) * 2, "--distinct") == list("012")
    assert command(dump(3) * 2, "--games 4") == list("0120")
    assert command(b"b2b3 c4b3", "--rules gardner") == [None]


@pytest.mark.parametrize(
    ("options", "out", "message"),
    [
        ("--sample", "out.parquet", "Add --games"),
        ("--min-elo 2 --max-elo 1", "out.parquet", "Swap"),
        ("absent.pgn", "out.parquet", "absent.pgn does not exist"),
        (".", "out.parquet", "is a folder"),
        ("", ".", "is a folder"),
        ("", "in.pgn", "both read and written"),
        ("old.parquet", "old.parquet", "both read and written"),
    ],
)
def test_ingest_refuses_bad_requests(command, options, out, message):
    command(dump(3), out="old.parquet")
    with pytest.raises(DaydreamError, match=message):
        command(dump(3), options, out)


def test_the_command_loads_nothing_heavy_until_it_runs():
    code = "import sys, daydream.cli.ingest; print({'numpy', 'pyarrow', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
