"""One job of the workflow, in a process of its own: `python -m daydream.pipeline.jobs JSON ...`.

Each stage imports what it needs when it runs, so that a light job never loads torch.
"""

import argparse
import json
import logging
import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from daydream._errors import DaydreamError, describe
from daydream._files import atomic, read_json, remove, sha256, write_json
from daydream.game.rules import Rules
from daydream.settings import (
    CorpusSettings,
    EngineSettings,
    GateSettings,
    HarnessSettings,
    ModelSettings,
    PageSettings,
    ProbeSettings,
    SelfPlaySettings,
    TrainingSettings,
)  # fmt: skip

log = logging.getLogger("daydream")
SCHEDULER = "DAYDREAM_SCHEDULER_PID"
FAILED = "Error: "


def run(
    stage: str,
    job: dict[str, Any],
    inputs: list[Path],
    outputs: list[Path],
    threads: int,
    engine: EngineSettings,
) -> None:
    """`inputs` and `outputs` come in the order of the stage's rule."""
    out = outputs[0]
    match stage:
        case "rules":
            from daydream.game.verify import verify

            verify(job["definition"], engine).write(out)
        case "download":
            from daydream.corpus.lichess import download_month

            download_month(job["month"], out, CorpusSettings(**job["corpus"]))
        case "ingest":
            from daydream.corpus.files import import_files

            import_files(inputs[1:], out, Rules.read(inputs[0]), CorpusSettings(**job["corpus"]))
        case "selfplay":
            _selfplay(job, Rules.read(inputs[0]), out, engine)
        case "corpus":
            _corpus(job, inputs, out, outputs[1])
        case "tokenizer":
            from daydream.model.tokenizers import build_tokenizer, write_tokenizer

            write_tokenizer(build_tokenizer(job["tokenizer"], Rules.read(inputs[0])), out)
        case "train":
            from daydream.model.training import train

            corpus, tokenizer, rules = inputs
            train(
                corpus,
                tokenizer,
                rules,
                out,
                ModelSettings(**job["model"]),
                TrainingSettings(**job["training"]),
                threads,
                job["code"],
            )
        case "harness":
            from daydream.dream.records import run_harness

            run_harness(inputs[0], out.parent, HarnessSettings(**job["harness"]), engine, threads)
        case "gate":
            from daydream.dream.gate import judge

            games, attempts, harness = inputs
            log.info(judge(job["tier"], games, attempts, harness, out, GateSettings(**job["gate"])))
            if not read_json(out)["passed"]:
                remove(out.with_name("release"))
        case "heldout":
            from daydream.dream.heldout import measure_heldout

            measure_heldout(inputs[0], inputs[1], out)
        case "release":
            from daydream.pipeline.release import write_release

            write_release(job["tier"], job["settings"], engine.path, out.parent, out)
        case _:
            _show(stage, job, inputs, outputs, threads, engine)


def _show(
    stage: str,
    job: dict[str, Any],
    inputs: list[Path],
    outputs: list[Path],
    threads: int,
    engine: EngineSettings,
) -> None:
    out = outputs[0]
    match stage:
        case "probe":
            from daydream.dream.probe import fit_probe

            model, corpus, attempts, games = inputs
            fit_probe(model, corpus, attempts, games, out, outputs[1], ProbeSettings(**job["probe"]))
        case "sweep_cell":
            from daydream.dream.sweep import play_cell

            play_cell(inputs[0], out, HarnessSettings(**job["harness"]), engine, threads)
        case "sweep":
            from daydream.dream.sweep import gather_cells
            from daydream.views.plots import plot_sweep

            gather_cells(inputs, out)
            plot_sweep(out, outputs[1])
        case "page":
            from daydream.views.page import write_page

            model, weights, report = inputs
            write_page(
                job["tier"],
                model,
                weights,
                report,
                out,
                PageSettings(**job["page"]),
                HarnessSettings(**job["harness"]),
                engine,
                threads,
            )
        case "report":
            from daydream.views.report import write_report

            write_report([out.parent / name for name in job["tiers"]], out)
        case "summary":
            from daydream.views.summary import write_summary

            write_summary(out.parent, job["tiers"], out)
        case "scaling":
            from daydream.views.summary import plot_scaling

            plot_scaling(out.parent.parent, job["tiers"], out)
        case _:
            raise ValueError(stage)


def _selfplay(job: dict[str, Any], rules: Rules, out: Path, settings: EngineSettings) -> None:
    from daydream.corpus.selfplay import play_shard
    from daydream.game.engine import Engine
    from daydream.game.players import EnginePlayer, require_engine

    require_engine(rules)
    selfplay = SelfPlaySettings(**job["selfplay"])
    with Engine(rules.definition, settings) as engine:
        play_shard(
            rules, EnginePlayer(engine, selfplay.depth), out, range(*job["games"]), selfplay, job["seed"]
        )


def _corpus(job: dict[str, Any], parts: list[Path], out: Path, about: Path) -> None:
    from daydream._tables import open_table
    from daydream.corpus.assemble import assemble, raw_inputs

    if job["shared"]:
        with atomic(out) as scratch:
            shutil.copyfile(parts[0], scratch)
    else:
        assemble(parts, out, CorpusSettings(**job["corpus"]))
    games = open_table(out).metadata.num_rows
    write_json(
        about,
        {"settings": job["corpus"], "games": games, "sha256": sha256(out), "raw_inputs": raw_inputs(out)},
    )


def _follow(scheduler: int) -> None:
    """A job that outlived a killed Snakemake would race with the next run for its files."""
    try:
        while True:
            os.kill(scheduler, 0)
            time.sleep(0.3)
    except ProcessLookupError:
        os._exit(1)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("job", type=json.loads)
    parser.add_argument("--input", nargs="*", type=Path, default=[])
    parser.add_argument("--output", nargs="+", type=Path)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    if SCHEDULER in os.environ:
        threading.Thread(target=_follow, args=(int(os.environ[SCHEDULER]),), daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.raiseExceptions = False  # a full disk is reported once, below
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    engine = EngineSettings(
        path=args.job.get("engine"), timeout=float(os.environ.get("DAYDREAM_ENGINE_TIMEOUT", 60))
    )
    try:
        log.addHandler(logging.FileHandler(args.log, encoding="utf-8"))
        run(args.job["stage"], args.job, args.input, args.output, args.threads, engine)
    except (DaydreamError, OSError) as error:
        log.error("%s%s", FAILED, describe(error) if isinstance(error, OSError) else error)
        sys.exit(1)
    except KeyboardInterrupt:
        log.error("Interrupted. The same command goes on from what is finished.")
        sys.exit(130)
    except Exception:
        log.exception("The %s stage failed.", args.job["stage"])
        sys.exit(1)


if __name__ == "__main__":
    main()
