"""A command replaces only what it wrote itself."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import daydream
from daydream import DaydreamError
from daydream.cli import daydream as commands
from daydream.util.outputs import Outputs

MINE = b"My own work.\n"
# Each command line, with the files that it writes.
COMMANDS = {
    "ingest games.pgn -o out.parquet": ["out.parquet"],
    "explain attempts.csv -o out.parquet": ["out.parquet", "out.html"],
    "rate games.pgn --by-player --page out.html --csv out.csv --aif out.aif": [
        "out.html",
        "out.csv",
        "out.aif",
    ],
    "animate micro --plies 1 --width 200 --seed 1": ["dream.gif"],
    "export gpt -o hf": ["hf/README.md", "hf/config.json"],
}


class Pusher:
    def __init__(self, move="b2b3"):
        self.move = move

    def sample(self, moves, n, temperature, seed):
        return [self.move] * n


@pytest.fixture(autouse=True)
def folder(tmp_path, rules_of, monkeypatch):
    monkeypatch.setattr(
        "daydream.game.variants.verification.load_rules", lambda name, *_: rules_of(name)
    )  # verified once
    monkeypatch.chdir(tmp_path)
    Path("games.pgn").write_text('[White "Al"]\n[Black "Bo"]\n\n1. e4 e5 *\n')
    Path("attempts.csv").write_text("moves,attempt\ne4,e4\n")
    return tmp_path


def run(line):
    assert CliRunner().invoke(commands, line.split(), catch_exceptions=False).exit_code == 0


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def examine(model, out, rules_of, **options):
    return daydream.examine(model, out, rules=rules_of("gardner"), games=1, **options)


@pytest.mark.parametrize("line", COMMANDS)
def test_only_a_commands_own_unedited_output_is_replaced(folder, built, line):
    if line.startswith("export"):
        shutil.copytree(built("micro-gpt") / "model", "gpt")
    run(line)
    run(line)
    for name in COMMANDS[line]:
        written = Path(name).read_bytes()
        Path(name).write_bytes(MINE)
        before = contents(folder)
        with pytest.raises(DaydreamError, match=f"{name} has changed since.*--force"):
            run(line)
        assert contents(folder) == before
        Path(name).write_bytes(written)
    for records in folder.rglob(".daydream"):
        shutil.rmtree(records)
    with pytest.raises(DaydreamError, match=r"is not recorded as the output.*--force"):
        run(line)
    Path(name).write_bytes(MINE)
    run(f"{line} --force")
    assert Path(name).read_bytes() != MINE


def test_one_command_does_not_replace_anothers_output():
    run("ingest games.pgn -o games.parquet")
    with pytest.raises(DaydreamError, match="not recorded as the output of `daydream explain`"):
        run("explain attempts.csv -o games.parquet")
    assert not Path("games.html").exists()


def test_a_moved_folder_keeps_its_records():
    run("ingest games.pgn -o here/games.parquet")
    Path("here").rename("there")
    run("ingest games.pgn -o there/games.parquet")


@pytest.mark.parametrize("name", ["rules.json", "dream.html", "gate.json", "model/notes.txt"])
def test_examine_stops_before_any_work_at_a_file_of_the_users(folder, rules_of, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(MINE)
    before = contents(folder)
    with pytest.raises(DaydreamError, match="--force"):
        examine("python:not_even_imported:model", ".", rules_of)
    assert contents(folder) == before


@pytest.mark.slow
def test_a_failed_gate_leaves_the_users_release_alone(rules_of):
    Path("games.pgn").unlink()
    Path("release").mkdir()
    Path("release/notes.txt").write_bytes(MINE)
    assert not examine(Pusher(), ".", rules_of)["passed"]
    examine(Pusher(), ".", rules_of)
    assert Path("release/notes.txt").read_bytes() == MINE


@pytest.mark.slow
def test_examine_never_leaves_the_files_of_two_models(folder, rules_of, monkeypatch):
    """A kill leaves the folder as it is at that moment, so the folder is looked at after every change."""
    out = folder / "out"

    def visible():
        return {path: content for path, content in contents(out).items() if ".daydream" not in path.parts}

    examine(Pusher(), out, rules_of)
    first = {path: (content, path.stat().st_ino) for path, content in visible().items()}
    keep_inodes = [path.open() for path in first]
    seen = []

    def watched(change):
        def run(path, *args, **options):
            result = change(path, *args, **options)
            seen.append({path.stat().st_ino == first[path][1] for path in visible()})
            return result

        return run

    monkeypatch.setattr(Path, "replace", watched(Path.replace))
    monkeypatch.setattr(Path, "unlink", watched(Path.unlink))
    examine(Pusher("c2c3"), out, rules_of, notation="san")
    for file in keep_inodes:
        file.close()
    assert {True} in seen
    assert {True, False} not in seen
    assert json.loads((out / "exam.json").read_text())["protocol"]["notation"] == "san"


def test_a_file_that_appears_during_the_work_is_kept_and_so_is_the_work(folder):
    path = folder / "out.txt"
    with pytest.raises(DaydreamError, match="the new files are in"), Outputs.of_file("test", path) as output:
        output.scratch_file.write_text("New.")
        path.write_bytes(MINE)
    assert (path.read_bytes(), output.scratch_file.read_text()) == (MINE, "New.")


def test_two_commands_do_not_write_one_file_at_once(folder):
    path = folder / "out.txt"
    second = Outputs.of_file("test", path)
    with Outputs.of_file("test", path), pytest.raises(DaydreamError, match="Another command"), second:
        pass


def test_a_failed_command_leaves_nothing(folder):
    before = set(folder.rglob("*"))
    with pytest.raises(DaydreamError, match="no usable game"):
        run("ingest games.pgn --rules gardner -o new/folder/out.parquet")
    assert set(folder.rglob("*")) == before
