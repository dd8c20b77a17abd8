"""Filters, quotas and samples, both as a tier's settings and as the options of `daydream ingest`."""

import hashlib
import logging
import resource
import subprocess
import sys

import pytest
from click.testing import CliRunner

from daydream.cli.ingest import ingest
from daydream.corpus.local_files import import_files
from daydream.corpus.schema import read_raw_inputs
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError
from daydream.util.parquet import read_rows

from support.sample_games import numbered_pgn, random_chess_game, to_pgn, white_players

USUAL_TAGS = {"WhiteElo": 1400, "BlackElo": 1800, "TimeControl": "180+2", "Termination": "Normal"}
# Each game's White tag says how it differs from the usual game.
ODD_TAGS_BY_NAME = {
    "usual": {},
    "low": {"BlackElo": 1399},
    "high": {"WhiteElo": 1801},
    "unrated": {"WhiteElo": "?"},
    "short": {},
    "abandoned": {"Termination": "Abandoned"},
    "bot": {"BlackTitle": "BOT"},
    "bullet": {"TimeControl": "60+1"},
    "clockless": {"TimeControl": "?"},
}


def odd_games():
    games = []
    for seed, (name, odd_tags) in enumerate(ODD_TAGS_BY_NAME.items()):
        moves = random_chess_game(seed, 9 if name == "short" else 10)
        games.append(to_pgn(moves, White=name, **USUAL_TAGS | odd_tags))
    return "".join(games).encode()


@pytest.fixture
def import_for_tier(tmp_path, rules_of):
    """A function that imports files as a tier does, and returns the White tags of the games that it keeps.

    Its attribute `report` is the last import's report.
    """

    def run(*contents, games=None, **settings):
        paths = [tmp_path / str(index) / "games.pgn" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        corpus_settings = CorpusSettings(source=["games.pgn"], games=games, **settings)
        run.report = import_files(paths, tmp_path / "out.parquet", rules_of("chess"), corpus_settings)
        return white_players(read_rows(tmp_path / "out.parquet"))

    return run


@pytest.fixture
def run_ingest(tmp_path, monkeypatch, rules_of):
    """A function that runs `daydream ingest` on one file, and returns the White tags of the games kept."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("daydream.game.variants.verification.load_rules", rules_of)

    def run(content, options="", out="out.parquet"):
        (tmp_path / "in.pgn").write_bytes(content)
        arguments = ["in.pgn", "-o", out, "--force", *options.split()]
        result = CliRunner().invoke(ingest, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return white_players(read_rows(tmp_path / out))

    return run


@pytest.mark.parametrize(
    ("settings", "options", "dropped"),
    [
        ({}, "", []),
        ({"min_elo": 1400}, "--min-elo 1400", ["low", "unrated"]),
        ({"max_elo": 1800}, "--max-elo 1800", ["high", "unrated"]),
        ({"min_plies": 10}, "--min-plies 10", ["short"]),
        ({"abandoned": False}, "--no-abandoned", ["abandoned"]),
        ({"bots": False}, "--no-bots", ["bot"]),
        ({"speeds": ["blitz", "rapid"]}, "--speed Blitz --speed rapid", ["bullet", "clockless"]),
    ],
)
def test_each_filter_drops_only_its_own_games(import_for_tier, run_ingest, settings, options, dropped):
    expected = [name for name in ODD_TAGS_BY_NAME if name not in dropped]
    assert import_for_tier(odd_games(), filter=settings) == expected
    assert import_for_tier.report.filtered.total() == len(dropped)
    assert run_ingest(odd_games(), options) == expected


def test_a_filter_that_leaves_nothing_names_its_setting(import_for_tier, run_ingest, tmp_path):
    message = r"no ratings: 2.*min_elo to null and corpus.filter.max_elo to null"
    with pytest.raises(DaydreamError, match=message):
        import_for_tier(b"e2e4\nd2d4\n", filter={"min_elo": 1400, "max_elo": 1800})
    with pytest.raises(DaydreamError, match=r"Leave out --min-elo\.$"):
        run_ingest(b"e2e4\n", "--min-elo 1 --no-bots")
    assert not list(tmp_path.glob("*out.parquet*"))


def test_the_quota_counts_distinct_games_and_stops_the_reading(import_for_tier):
    kept = import_for_tier(numbered_pgn(3), numbered_pgn(60) + b"1. e5 *", b"no games", games=5)
    assert kept == list("01234")
    report = import_for_tier.report
    assert (report.read, report.kept, report.duplicates, report.skipped) == (8, 5, 3, {})


def test_a_short_source_warns_and_goes_on(import_for_tier, caplog):
    assert len(import_for_tier(numbered_pgn(3), games=5)) == 3
    assert "3 games, short of the 5" in caplog.text


def test_a_sample_is_seeded_distinct_and_from_the_whole_input(import_for_tier, run_ingest):
    pgn = numbered_pgn(60)
    sample = import_for_tier(pgn, games=20, sample=True)
    numbers = [int(name) for name in sample]
    assert numbers == sorted(set(numbers))
    assert len(numbers) == 20
    assert {number // 20 for number in numbers} == {0, 1, 2}
    assert import_for_tier(numbered_pgn(3), numbered_pgn(30), pgn, pgn, games=20, sample=True) == sample
    assert run_ingest(pgn, "--games 20 --sample") == sample

    other_sample = import_for_tier(pgn, games=20, sample=True, seed=2)
    assert other_sample == run_ingest(pgn, "--games 20 --sample --seed 2")
    assert other_sample != sample
    assert len(import_for_tier(pgn, games=99, sample=True)) == 60


def test_files_of_one_name_each_keep_their_hash(import_for_tier, tmp_path):
    import_for_tier(numbered_pgn(3), odd_games())
    assert read_raw_inputs(tmp_path / "out.parquet") == {
        "games.pgn": hashlib.sha256(numbered_pgn(3)).hexdigest(),
        "games.pgn (file 2)": hashlib.sha256(odd_games()).hexdigest(),
    }


def test_a_failed_import_leaves_the_old_output(import_for_tier, tmp_path):
    import_for_tier(numbered_pgn(3))
    before = (tmp_path / "out.parquet").read_bytes()
    with pytest.raises(DaydreamError, match="no usable game"):
        import_for_tier(numbered_pgn(60), b"1. e5 *")
    assert [path.read_bytes() for path in tmp_path.glob("*out.parquet*")] == [before]


def test_a_write_that_fails_names_the_output_and_leaves_nothing(import_for_tier, tmp_path):
    import_for_tier(b"e2e4\n")  # The kernels are compiled and cached before the limit on file size is set.
    (tmp_path / "out.parquet").unlink()
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, hard_limit))
    try:
        with pytest.raises(OSError) as caught:
            import_for_tier(b"e2e4\n")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
    assert caught.value.filename == str(tmp_path / "out.parquet")
    assert not list(tmp_path.glob("*out.parquet*"))


def test_ingest_keeps_duplicates_and_says_so(run_ingest, caplog):
    caplog.set_level(logging.INFO)
    each_game_twice = numbered_pgn(3) * 2
    assert run_ingest(each_game_twice) == list("012012")
    assert "3, kept; --distinct drops them" in caplog.text
    assert run_ingest(each_game_twice, "--distinct") == list("012")
    assert run_ingest(each_game_twice, "--games 4") == list("0120")


def test_ingest_takes_a_rule_set(run_ingest):
    assert run_ingest(b"b2b3 c4b3", "--rules gardner") == [None]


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
def test_ingest_refuses_bad_requests(run_ingest, options, out, message):
    run_ingest(numbered_pgn(3), out="old.parquet")
    with pytest.raises(DaydreamError, match=message):
        run_ingest(numbered_pgn(3), options, out)


def test_ingest_loads_nothing_heavy_until_it_runs():
    code = "import sys, daydream.cli.ingest; print({'numpy', 'pyarrow', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
