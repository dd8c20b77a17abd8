"""Tells whether a result is outdated, by comparing its record with the config, the code and its inputs.

Snakemake goes by the files' times and by .snakemake/, and a copy of results/ has neither right.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from daydream.pipeline.call import Call
from daydream.pipeline.plans.corpus import corpus_was_made_with
from daydream.pipeline.stage import Stage
from daydream.results.provenance import Provenance, content_hash, describe_changes


@dataclass(frozen=True)
class Reason:
    """Why a result is outdated. `text` says it to the user."""

    kind: Literal["no record", "settings", "code", "inputs", "edited", "earlier stage"]
    text: str


@dataclass(frozen=True)
class Finding:
    """A job, and the reason why its result is outdated if it is."""

    stage: Stage
    call: Call
    reason: Reason | None


class OutdatedChecker:
    """Checks results, and remembers what it found. Make a new one once jobs have run."""

    def __init__(
        self, stages: Sequence[Stage], ignore_settings: bool = False, ignore_code: bool = False
    ) -> None:
        # A job's finding comes after those of the jobs that make its inputs.
        self.findings: dict[tuple[str, ...], Finding] = {}
        self._stages = sorted(stages, key=lambda stage: stage.only is None)
        self._ignore_settings = ignore_settings
        self._ignore_code = ignore_code
        self._by_output: dict[str, Finding | None] = {}
        self._hashes: dict[Path, str] = {}

    def check_file(self, path: str) -> Finding | None:
        """Check the job that makes a file. Return None if no stage makes it."""
        if path not in self._by_output:
            self._by_output[path] = None
            for stage in self._stages:
                if (wildcards := stage.wildcards_for(path)) is not None:
                    self._by_output[path] = self.check(stage, wildcards)
                    break
        return self._by_output[path]

    def check(self, stage: Stage, wildcards: dict[str, str]) -> Finding:
        """Check one job, and on the way every job that makes its inputs."""
        key = (stage.rule_name, *(wildcards[name] for name in sorted(wildcards)))
        if key not in self.findings:
            call = stage.call(wildcards)
            waits_for = [path for paths in stage.inputs(wildcards).values() for path in paths]
            self.findings[key] = Finding(stage, call, self._reason(stage.rule_name, call, waits_for))
        return self.findings[key]

    def mark_up_to_date(self, call: Call) -> None:
        """Record the outputs that are there as made by this call."""
        present = [path for path in call.results.values() if path.exists()]
        outputs = {name: self._hash(path) for name, path in call.results.items()}
        ended = max((path.stat().st_mtime for path in present), default=0)
        replace(call.provenance(self._hash), outputs=outputs, ended=ended).attach(call.folder)

    def _reason(self, rule: str, call: Call, waits_for: list[str]) -> Reason | None:
        """Return why the call's result is outdated, or None if it is up to date."""
        earlier = {path: self.check_file(path) for path in waits_for}
        # A file of games may be deleted once it is read. Its job cannot run again, so the result stands.
        if any(not finding and not Path(path).exists() for path, finding in earlier.items()):
            return None
        record = call.recorded()
        if not record and _is_month_from_first_release(call):
            return None
        if not record or not record.stage:
            return Reason("no record", f"there is no record of what made {call.first_output}")
        if record.settings != call.settings and not self._ignore_settings:
            return Reason("settings", describe_changes(record.settings, call.settings))
        if record.code != call.code and not self._ignore_code:
            return Reason("code", f"the code of the {rule} stage has changed")
        for finding in earlier.values():
            if finding and finding.reason:
                return Reason("earlier stage", finding.reason.text)
        return self._changed_file(call, record)

    def _changed_file(self, call: Call, record: Provenance) -> Reason | None:
        for name, paths in call.inputs.items():
            recorded = record.inputs.get(name, [])
            if len(recorded) != len(paths):
                return Reason("inputs", f"{call.first_output} was made from other files")
            for path, used in zip(paths, recorded, strict=True):
                if self._hash(Path(path)) != used:
                    return Reason("inputs", f"{path} has changed")
        for name, output in call.results.items():
            if name not in record.outputs or (output.exists() and self._hash(output) != record.outputs[name]):
                return Reason("edited", f"{output} is not the file that was built")
        return None

    def _hash(self, path: Path) -> str:
        """Hash a file. For a deleted one, such as a shard, return the hash that it was built with."""
        if path not in self._hashes:
            self._hashes[path] = content_hash(path) if path.exists() else self._recorded_hash(path)
        return self._hashes[path]

    def _recorded_hash(self, path: Path) -> str:
        finding = self.check_file(str(path))
        record = finding.call.recorded() if finding else None
        if not finding or not record:
            return ""
        return record.outputs.get(str(path.relative_to(finding.call.folder)), "")


def _is_month_from_first_release(call: Call) -> bool:
    """Tell whether a download with no record fits the config anyway.

    The first release wrote no records, and a month of Lichess can take hours to fetch again.
    """
    is_month = "month" in call.settings and call.first_output.exists()
    return is_month and corpus_was_made_with(call.folder, call.settings["corpus"])
