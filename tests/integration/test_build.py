"""One real build to a gate, by plain Snakemake."""

import json


def test_a_build_prints_a_line_for_each_stage_and_then_the_verdict(first_build):
    lines = (first_build.folder / "output.txt").read_text().splitlines()
    stages = [line.split()[1] for line in lines if "━" * 20 in line]
    assert sorted(stages[:4]) == ["corpus", "rules", "selfplay", "tokenizer"]
    assert stages[4:] == ["train", "harness", "gate"]
    assert lines[-2].startswith("micro PASSED its gate: 6/6 games clean")
    assert len(lines) == 10


def test_its_gate_is_of_its_model_and_is_in_mlflow(first_build):
    gate = first_build.read("micro/gate.json")
    assert gate["model_sha256"] == first_build.read("micro/model/model.json")["sha256"]
    (run,) = first_build.runs()
    assert run.data.metrics["legal_move_rate"] == gate["legal_move_rate"]["rate"]


def test_a_second_build_with_no_cores_given_has_nothing_to_do(built_project):
    output = built_project.snakemake("results/micro/gate.json")
    assert "Nothing to be done" in output
    assert "micro PASSED" in output


def test_a_new_threshold_redoes_the_gate_alone(built_project):
    stricter = json.dumps({"micro": {"gate": {"legal_move_rate": 1}}})
    output = built_project.run("results/micro/gate.json", "--config", f"tiers={stricter}")
    assert built_project.working_stages(output) == {"gate"}
    assert "micro FAILED" in output
