"""From a rule set and a source of games to corpus.parquet."""

from __future__ import annotations

import shutil
from typing import TYPE_CHECKING, Any

from daydream._files import atomic, sha256, write_json
from daydream.game.rules import Rules
from daydream.pipeline.job import Job
from daydream.settings import (
    CorpusSettings,
    SelfPlaySettings,
)

if TYPE_CHECKING:
    from daydream.pipeline.plan import Plan, Wildcards

MODULES = {
    "rules": ["game.verify"],
    "download": [],  # a download reruns only for its settings
    "ingest": ["corpus.files"],
    "selfplay": ["corpus.selfplay", "game.opponents"],
    "corpus": ["corpus.assemble"],
}
_IGNORED = {
    "selfplay": {"lichess", "filter", "sample"},
    "alphazero": {"lichess", "filter", "sample"},
    "lichess": {"selfplay"},
    "files": {"selfplay", "lichess"},
}


def settings(plan: Plan, stage: str, wildcards: Wildcards) -> dict[str, Any]:
    owner = plan.config.corpus_owner(wildcards.tier)
    corpus = _used(plan.config.tier(owner).corpus)
    match stage:
        case "rules":
            return {"definition": plan.definition(wildcards.tier), **plan.engine}
        case "download" | "ingest":
            del corpus["validation"]
            if not corpus["sample"]:
                del corpus["seed"]
            return {"corpus": corpus} | ({"month": wildcards.month} if stage == "download" else {})
        case "selfplay":
            games = [int(wildcards.start), int(wildcards.stop)]
            return {"games": games, "selfplay": corpus["selfplay"], "seed": corpus["seed"], **plan.engine}
    return {"corpus": corpus, "shared": owner != wildcards.tier}


def _used(corpus: CorpusSettings) -> dict[str, Any]:
    """The settings, less those that make no difference to this source's games."""
    kind = corpus.source if isinstance(corpus.source, str) else "files"
    used = corpus.model_dump(mode="json", exclude=_IGNORED[kind])
    used.get("selfplay", {}).pop("shard_games", None)
    return used


def run(job: Job) -> None:
    match job.stage:
        case "rules":
            from daydream.game.verify import verify

            verify(job.params["definition"], job.engine).write(job.out)
        case "download":
            from daydream.corpus.lichess import download_month

            download_month(job.params["month"], job.out, CorpusSettings(**job.params["corpus"]))
        case "ingest":
            from daydream.corpus.files import import_files

            rules, *files = job.inputs
            import_files(files, job.out, Rules.read(rules), CorpusSettings(**job.params["corpus"]))
        case "selfplay":
            _selfplay(job)
        case "corpus":
            _corpus(job)


def _selfplay(job: Job) -> None:
    from daydream.corpus.selfplay import play_shard
    from daydream.game.opponents import open_opponent

    rules, selfplay = Rules.read(job.inputs[0]), SelfPlaySettings(**job.params["selfplay"])
    with open_opponent(rules, job.engine, selfplay.depth) as player:
        name = None if rules.engine_knows else player.name
        play_shard(rules, player, job.out, range(*job.params["games"]), selfplay, job.params["seed"], name)


def _corpus(job: Job) -> None:
    from daydream._tables import open_table
    from daydream.corpus.assemble import assemble, raw_inputs

    if job.params["shared"]:
        with atomic(job.out) as scratch:
            shutil.copyfile(job.inputs[0], scratch)
    else:
        assemble(job.inputs, job.out, CorpusSettings(**job.params["corpus"]))
    about = {
        "settings": job.params["corpus"],
        "games": open_table(job.out).metadata.num_rows,
        "sha256": sha256(job.out),
        "raw_inputs": raw_inputs(job.out),
    }
    write_json(job.outputs[1], about)
