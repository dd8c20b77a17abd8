"""One tiny build of all three tiers, and what can be asked of it afterwards."""

import random
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import chess.pgn
import pandas as pd
import pytest

from daydream.corpus.local_files import import_files
from daydream.settings import CorpusSettings, TrackingSettings
from daydream.tracking.background import _unsynced_stamp
from daydream.tracking.local_runs import read_tier_run
from daydream.tracking.store import TrackingStore

pytestmark = pytest.mark.slow
TIERS = ["micro", "regular", "grand"]
GATES = [f"results/{tier}/gate.json" for tier in TIERS]
SAME = ["--plies", 4, "--seed", 1]


def rated_games(count):
    choose = random.Random(0).choice
    for _ in range(count):
        board = chess.Board()
        while board.ply() < 30 and not board.is_game_over():
            board.push(choose(list(board.legal_moves)))
        game = chess.pgn.Game.from_board(board)
        game.headers.update(WhiteElo="1500", BlackElo=choose(["1600", "1600", "2200"]), Result="1/2-1/2")
        yield f"{game}\n\n"


@pytest.fixture(scope="module")
def first(new_project):
    project = new_project()
    (project.folder / "mes parties.pgn").write_text("".join(rated_games(80)))
    project.configure("tiers: {regular: {corpus: {source: mes parties.pgn}}}")
    project.configure("default_tiers: [micro]")
    project.track()
    project.gates_output = project.run(*GATES[1:])
    project.output = project.run()
    return project


@pytest.fixture
def project(first, put_back):
    project = put_back(first)
    project.configure("tracking: {enabled: false}")
    return project


@pytest.mark.parametrize("tier", TIERS)
def test_each_tier_reaches_its_gate_the_report_and_the_summary(first, tier):
    gate = first.read(f"{tier}/gate.json")
    corpus = pd.read_parquet(first.results / tier / "corpus.parquet")
    assert (gate["format"], gate["tier"], gate["passed"]) == (1, tier, True)
    assert gate["clean_completion"] == {"clean": 6, "games": 6, "rate": 1.0, "required": 1.0}
    assert gate["model_sha256"] == first.read(f"{tier}/model/model.json")["sha256"]
    assert f"{tier} PASSED" in first.output + first.gates_output
    assert corpus.moves.map(tuple).nunique() == len(corpus) == 40
    assert set(corpus.split) == {"train", "validation"}
    assert tier in (first.results / "report.html").read_text()
    summary = pd.read_csv(first.results / "summary.csv", index_col="tier").loc[tier]
    assert summary.legal_move_rate == pytest.approx(gate["legal_move_rate"]["rate"])
    assert summary.training_flops > 0


def test_a_build_shows_a_line_for_each_stage_then_the_verdicts_and_where_to_look(first):
    lines = first.output.splitlines()
    bars = Counter(" ".join(line.split()[:2]) for line in lines if "━" * 20 in line)
    stages = [
        "rules",
        "selfplay",
        "corpus",
        "tokenizer",
        "train",
        "harness",
        "gate",
        "heldout",
        "probe",
        "page",
        "exam",
    ]
    assert [bars[f"micro {stage}"] for stage in stages] == [1] * len(stages)
    assert len(lines) < 55
    assert ["PASSED" in line for line in lines[-7:-5]] == [False, True]
    for page in ("dream.html", "exam.html"):
        assert f"Open {first.results / 'micro' / page}" in lines[-5:]
        assert "micro" in (first.results / "micro" / page).read_text()
    assert "localrule train:" in min((first.folder / ".snakemake" / "log").iterdir()).read_text()
    assert "micro PASSED" in (first.results / "micro" / "logs" / "gate.log").read_text()


def test_snakemakes_report_holds_the_gates_and_pages_that_are_current(project):
    stale = "tiers={grand: {harness: {temperature: 1.5}}}"
    output = project.run("--report", "all.zip", "--config", stale)
    names = Counter(Path(name).name for name in zipfile.ZipFile(project.folder / "all.zip").namelist())
    assert [names[name] for name in ("gate.json", "dream.html", "heldout.json")] == [2, 1, 1]
    assert "results/grand/gate.json is outdated, and is left out: harness.temperature 0.9 → 1.5." in output
    # It would show Grand's figures with no mark.
    assert (names["summary.csv"], "results/summary.csv is outdated" in output) == (0, True)


def test_a_file_may_be_gone_only_while_its_games_are_not_read_again(project):
    (project.folder / "mes parties.pgn").unlink()
    assert project.due(GATES[1]) == set()
    other = "tiers={regular: {corpus: {filter: {min_plies: 12}}}}"
    assert 'no file "mes parties.pgn"' in project.run(GATES[1], "--config", other, ok=False)
    (project.folder / "config" / "variants.ini").write_text("[chess:chess]\ndoubleStep = false\n")
    assert 'no file "mes parties.pgn"' in project.run(GATES[1], ok=False)


def test_each_row_of_a_table_is_current_or_says_why_it_is_not(project):
    pages = ["results/summary.csv", "results/report.html"]

    def reasons():
        return pd.read_csv(project.results / "summary.csv", index_col="tier").outdated.dropna().to_dict()

    assert reasons() == {}
    assert "outdated</small>" not in (project.results / "report.html").read_text()
    project.configure("tiers: {micro: {harness: {temperature: 1.5}}}")
    with (project.folder / "mes parties.pgn").open("a") as games:
        games.write("1. e4 e5 1-0\n")
    (project.folder / "config" / "variants.ini").write_text("[grand-12x10:chess]\ndoubleStep = false\n")
    output = project.run(*pages)
    assert project.working_stages(output) == {"summary", "report"}
    assert "marked as outdated: grand, micro, regular." in output
    found = reasons()
    assert found["micro"] == "harness.temperature 0.9 → 1.5"
    assert found["regular"] == "mes parties.pgn has changed"
    assert "definition.options.doubleStep" in found["grand"]
    report = (project.results / "report.html").read_text()
    assert "micro is outdated: harness.temperature 0.9 → 1.5." in report

    project.run(pages[0], GATES[0])
    assert reasons().keys() == {"regular", "grand"}
    gate = project.use_copy_of_code() / "evaluation" / "gate.py"
    gate.write_text(gate.read_text().replace('game["fault"] is None', 'not game["fault"]'))
    project.run(pages[0])
    assert reasons()["micro"] == "the code of the gate stage has changed"


def test_the_balance_page_marks_a_rule_set_that_has_changed(project):
    project.configure(
        "tiers: {mine: {rules: mine, balance: {baseline: mine, player: alphabeta, games: 4, nodes: 20, "
        "engine_games: 0, max_plies: 20}}}"
    )
    (project.folder / "config" / "variants.ini").write_text("[mine:gardner]\n")
    project.run("results/mine/balance.json", "results/balance.html")
    assert "Outdated" not in (project.results / "balance.html").read_text()
    (project.folder / "config" / "variants.ini").write_text("[mine:gardner]\nstalemateValue = loss\n")
    project.configure("tiers: {other: {extends: mine, rules: gardner, balance: {baseline: null}}}")
    project.run("results/other/balance.json", "results/balance.html")
    page = (project.results / "balance.html").read_text()
    assert page.count("Outdated: ") == 1
    assert "definition.options.stalemateValue" in page


def test_the_rating_filter_reached_the_import(first):
    assert set(pd.read_parquet(first.results / "regular" / "corpus.parquet").black_elo) == {1600}


def test_our_own_pgn_reads_back(first, rules_of, tmp_path):
    folder = first.results / "grand"
    import_files(
        [folder / "games.pgn"],
        tmp_path / "back.parquet",
        rules_of("grand-12x10"),
        CorpusSettings(source=["x"], games=None),
    )
    back, games = (
        pd.read_parquet(path).moves.map(list).tolist()
        for path in (tmp_path / "back.parquet", folder / "games.parquet")
    )
    assert back == games


def test_mlflow_has_one_whole_run_for_each_tier(first):
    runs = {run.info.run_name: run for run in first.runs()}
    assert sorted(run.info.run_name for run in first.runs()) == sorted(TIERS)
    for tier, run in runs.items():
        assert run.info.status == "FINISHED"
        assert (
            run.data.metrics["legal_move_rate"] == first.read(f"{tier}/gate.json")["legal_move_rate"]["rate"]
        )
        assert run.data.params["corpus_sha256"] == first.read(f"{tier}/corpus.json")["sha256"]
        assert (run.data.params["harness.temperature"], run.data.params["training.steps"]) == ("0.9", "60")
        for name, steps in [("train_loss", range(1, 61)), ("validation_legal_rate", [20, 40, 60])]:
            curve = first.client.get_metric_history(run.info.run_id, name)
            assert [point.step for point in curve] == list(steps)
        assert "model/weights.safetensors" in [
            file.path for file in first.client.list_artifacts(run.info.run_id, "model")
        ]


def test_whichever_result_comes_last_reaches_mlflow(project):
    store = TrackingStore(project.results, TrackingSettings())
    (project.results / ".tracked").unlink()
    files = read_tier_run(project.results / "micro").artifacts
    assert len(files) > 3
    for file in files:
        before = _unsynced_stamp(store)
        file.touch()
        assert _unsynced_stamp(store) != before, file


def test_a_second_run_does_nothing(first):
    assert "Nothing to be done" in first.run()
    assert "0 runs changed" in first.daydream("track")
    assert len(first.runs()) == 3


@pytest.mark.parametrize(
    ("change", "jobs"),
    [
        ("tiers={grand: {harness: {temperature: 1.2}}}", {"harness grand", "gate grand"}),
        ("tiers={micro: {training: {learning_rate: 0.002}}}", {"train micro", "harness micro", "gate micro"}),
        (
            "tiers={micro: {gate: {legal_move_rate: 0.02}}, "
            "grand: {harness: {soft_cap: null}, resources: {threads: 1}}}",
            {"gate micro"},
        ),
        ("engine={timeout: 5}", set()),
    ],
)
def test_a_setting_reruns_its_own_stage_and_what_follows(first, change, jobs):
    assert first.due(*GATES, "--config", change) == jobs


def test_editing_code_reruns_its_own_stage_and_what_follows(project):
    package = project.use_copy_of_code()
    engine = package / "game" / "engine" / "uci.py"
    engine.write_text(engine.read_text().replace("The engine died", "The engine has stopped"))
    (package / "training" / "optimizer.py").rename(package / "training" / "updates.py")
    for path in package.rglob("*.py"):
        path.write_text(path.read_text().replace("training.optimizer", "training.updates"))
    for file, rules in [
        ("cli/run.py", ""),
        ("evaluation/gate.py", "gate"),
        ("training/updates.py", "gate harness train"),
        ("corpus/selfplay.py", "gate harness train corpus selfplay"),
    ]:
        (package / file).write_text((package / file).read_text() + "\nprint(end='')\n")
        assert project.due(GATES[0]) == {f"{rule} micro" for rule in rules.split()}
    project.run(GATES[0], "--touch", "--forceall")  # the way to keep results across an upgrade
    assert project.due(GATES[0]) == set()


def test_a_new_temperature_is_a_new_run_and_the_sweep_joins_it(project):
    project.track()
    project.run(
        GATES[0], "results/micro/sweep.png", "--config", "tiers={micro: {harness: {temperature: 1.5}}}"
    )
    runs = {
        run.data.params["harness.temperature"]: run
        for run in project.runs()
        if run.data.tags["tier"] == "micro"
    }
    assert {key: run.info.run_name for key, run in runs.items()} == {
        "0.9": "micro",
        "1.5": "micro temperature=1.5",
    }
    assert {"sweep.png", "sweep.parquet"} <= {
        file.path for file in project.client.list_artifacts(runs["1.5"].info.run_id)
    }
    assert len(pd.read_parquet(project.results / "micro" / "sweep.parquet")) == 2


def test_a_release_rebuilds_itself_and_a_failed_gate_takes_it_away(project, new_project):
    release = project.results / "micro" / "release"
    project.track()
    project.run("results/micro/release")
    card = (release / "README.md").read_text()
    assert "A Daydream board model" in card
    assert "Taught: the next move, legal moves and boards" in card
    assert project.daydream("dream", "models:/micro@released", *SAME) == project.daydream(
        "dream", release, *SAME
    )
    assert "device: cpu" in (release / "config" / "config.yaml").read_text()
    elsewhere = new_project()
    shutil.copytree(release / "config", elsewhere.folder / "config", dirs_exist_ok=True)
    elsewhere.run("results/micro/model")
    for file in ("corpus.parquet", "model/weights.safetensors"):
        assert (elsewhere.results / "micro" / file).read_bytes() == (
            project.results / "micro" / file
        ).read_bytes()
    assert (
        project.read("micro/release/provenance.json")["corpus_sha256"]
        == elsewhere.read("micro/corpus.json")["sha256"]
    )

    project.configure("tiers: {micro: {gate: {legal_move_rate: 1}}}")
    assert "micro FAILED its gate" in project.run(GATES[0])
    assert not release.exists()
    assert "no release" in project.run("results/micro/release", ok=False).splitlines()[-1]
    assert not release.exists()
    assert sorted(run.data.tags["gate"] for run in project.runs()) == ["failed", "passed", "passed"]


def test_a_gpt_has_every_target_of_a_board_model(project):
    project.track()
    files = ["heldout.json", "dream.html", "sweep.png", "release", "emergence.png"]
    targets = [*(f"results/micro-gpt/{file}" for file in files), "results/report.html"]
    project.run(*targets)
    assert project.due(*targets) == set()
    report = (project.results / "report.html").read_text()
    assert ("Does a board emerge?" in report, "Is the board used?" in report) == (True, True)
    [run] = [run for run in project.runs() if run.info.run_name == "micro-gpt"]
    logged = [
        file.path for path in (None, "model") for file in project.client.list_artifacts(run.info.run_id, path)
    ]
    assert {"edits.json", "checkpoints.json"} < set(logged)
    copies = [
        (project.results / "micro-gpt" / folder / "checkpoints").exists()
        for folder in ("model", "release/model")
    ]
    assert [*copies, "model/checkpoints" in logged] == [True, False, False]
    assert "This GPT is given only moves" in (project.results / "micro-gpt" / "dream.html").read_text()
    assert (
        "Taught: only the next token" in (project.results / "micro-gpt" / "release" / "README.md").read_text()
    )
    assert project.read("micro-gpt/probe.json")["trained_on_boards"] is False
    kinds = {run.info.run_name: run.data.params["dreamer.kind"] for run in project.runs()}
    assert (kinds["micro"], kinds["micro-gpt"]) == ("board model", "GPT")


def test_a_next_move_model_has_every_target_and_each_says_what_it_is(project):
    files = ["dream.html", "sweep.png", "release", "exam.json", "emergence.png", "compute.png"]
    project.run(*(f"results/micro-nextmove/{file}" for file in files), "results/report.html")
    tier = project.results / "micro-nextmove"
    for page in (tier / "dream.html", tier / "release" / "README.md", project.results / "report.html"):
        assert "next-move model" in page.read_text()
        assert "are built into its network" in page.read_text()
    dream_page = (tier / "dream.html").read_text()
    assert "by a linear probe, a small classifier that was fitted after training" in dream_page
    assert project.read("micro-nextmove/edits.json")["method"] == "memory"
    untrained, *_, trained = project.read("micro-nextmove/checkpoints.json")["steps"]
    erases = [step["gates"]["layer.1"]["origin"]["erase"] for step in (untrained, trained)]
    assert erases[0] < 0.01 < erases[1]


def test_a_grid_is_one_target_on_one_corpus_grouped_in_mlflow(project):
    project.configure(
        "tiers: {sizes: {extends: micro, corpus: {source: {tier: micro}}, "
        "training: {steps: 5}, grid: {model.width: [16, 32]}}}"
    )
    project.track()
    project.run("sizes")
    summary = pd.read_csv(project.results / "summary.csv")
    members = summary[summary.grid == "sizes"]
    assert (len(summary), members.parameters.nunique()) == (5, 2)
    assert set(members.corpus_sha256) == {project.read("micro/corpus.json")["sha256"]}
    assert "the legal rate by model.width" in (project.results / "sizes" / "scaling.svg").read_text()
    runs = {run.info.run_name: run for run in project.runs()}
    assert {runs[name].data.tags["mlflow.parentRunId"] for name in members.tier} == {
        runs["sizes"].info.run_id
    }


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (
            ["--config", "tiers={micro: {harness: {temprature: 1}}}"],
            '--config: tiers.micro.harness has no setting "temprature"',
        ),
        (["--config", "tiers={sweep: {grid: {training.seed: [1, 2]}}}"], '"sweep" is a stage. Rename it.'),
        (["results/mikro/gate.json"], 'Did you mean "micro"?'),
        (
            ["results/x/gate.json", "--config", "tiers={x: {corpus: {source: gone.pgn}}}"],
            'no file "gone.pgn"',
        ),
        ([GATES[0], "--config", "tiers={micro: {model: {width: 4000000}}}"], "model.width 4,000,000"),
        ([GATES[0], "--config", "tiers={micro: {corpus: {games: 1000000000000}}}"], "the limit is 20,000"),
    ],
)
def test_a_mistake_stops_the_run_with_one_line(first, args, message):
    lines = [
        line for line in first.run(*args, ok=False).splitlines() if not line.startswith("Using workflow")
    ]
    assert len(lines) == 1
    assert message in lines[0]
