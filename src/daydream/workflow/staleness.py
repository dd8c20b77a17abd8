"""Which jobs are due. Provenance decides, and neither times of files nor .snakemake/ play any part."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from daydream._provenance import Provenance, Source, content_hash, provenance_of, source_of
from daydream._trees import flatten
from daydream.workflow import kept
from daydream.workflow.calls import Call
from daydream.workflow.earlier import is_sound_download


class Why(NamedTuple):
    kind: Literal["forced", "missing", "unrecorded", "settings", "code", "inputs", "upstream"]
    detail: str = ""


@dataclass(eq=False)
class Step:
    """A job of Snakemake's graph."""

    call: Call | None  # None for a rule that only gathers targets, or that a user added
    producers: dict[str, "Step"]  # by input
    targets: list[str] = field(default_factory=list)  # its outputs that the command asks for
    forced: bool = False


@dataclass
class Verdict:
    stale: dict[Step, Why]  # these are due only where they are relied on
    due: dict[Step, Why]
    restore: dict[Step, kept.Entry]  # these come back with no job


def difference(made: Provenance, wanted: Provenance, ignored: Collection[str] = ()) -> Why | None:
    """Why a result is not what is wanted, if it is not. `ignored` may hold "settings" and "code"."""
    if not made.stage:
        return Why("unrecorded", "there is no record of what made it")
    if "settings" not in ignored and made.settings != wanted.settings:
        return Why("settings", changes(made.settings, wanted.settings))
    if "code" not in ignored and (made.stage, made.code) != (wanted.stage, wanted.code):
        return Why("code")
    for name, sources in wanted.inputs.items():
        used = made.inputs.get(name, [])
        if len(used) != len(sources) or not all(map(_same, used, sources)):
            return Why("inputs", name)
    return None


def _same(used: Source, source: Source) -> bool:
    return used.sha256 == source.sha256 if source.sha256 else used.recipe == source.recipe


def changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    old, new = flatten(old), flatten(new)
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    return ", ".join(f"{name} {old.get(name)} → {new.get(name)}" for name in changed)


def decide(steps: list[Step], ignored: Collection[str] = ()) -> Verdict:
    """`steps` come with producers first."""
    stale, restore = _compare(steps, ignored)
    dependents: dict[Step, list[tuple[str, Step]]] = {step: [] for step in steps}
    for step in steps:
        for path, producer in step.producers.items():
            dependents[producer].append((path, step))

    def lacking(step: Step, paths: Collection[str]) -> Iterator[tuple[Step, Why]]:
        """The step, if it must run for these outputs to be there and right."""
        if step.call and paths and step not in restore:
            if missing := [path for path in paths if not Path(path).exists()]:
                yield step, Why("missing", missing[0])
            elif step in stale:
                yield step, stale[step]

    def lacking_for(step: Step) -> list[tuple[Step, Why]]:
        return [found for path, producer in step.producers.items() for found in lacking(producer, [path])]

    queue = [(step, Why("forced")) for step in steps if step.forced]
    # Nothing stale is left among the results, except the shards of a kept result, which needs them no more.
    relied_on = {step for step in steps if step.targets or not step.call}
    for step in reversed(steps):
        queue += lacking(step, step.targets) if step.call else lacking_for(step)
        if step in relied_on:
            outputs = step.call.outputs.values() if step.call else ()
            queue += lacking(step, [path for path in outputs if Path(path).exists()])
            finished = step.call and step.call.keep and step not in stale
            relied_on |= {
                producer
                for producer in step.producers.values()
                if not finished or (producer.call and producer.call.keep)
            }
    due: dict[Step, Why] = {}
    for step, why in queue:  # grows as it goes
        if step not in due:
            due[step] = why
            queue += lacking_for(step)
            queue += [(dependent, Why("upstream", path)) for path, dependent in dependents[step]]
    return Verdict(stale, due, {step: entry for step, entry in restore.items() if step not in due})


def _compare(steps: list[Step], ignored: Collection[str]) -> tuple[dict[Step, Why], dict[Step, kept.Entry]]:
    """The steps whose results do not match, and those for which a kept result does."""
    stale: dict[Step, Why] = {}
    restore: dict[Step, kept.Entry] = {}
    sources: dict[str, Source] = {}  # of each file, once it is as the config wants it
    for step in steps:
        if not (call := step.call):
            continue
        for path in (path for paths in call.inputs.values() for path in paths if path not in sources):
            sources[path] = source_of(Path(path)) if Path(path).exists() else Source(None, "")
        inputs = {name: [sources[path] for path in paths] for name, paths in call.inputs.items()}
        wanted = Provenance(call.stage, call.code, call.settings, inputs, {})
        made = provenance_of(next(iter(call.results.values()))) or replace(wanted, stage="")
        if is_sound_download(call):
            made = replace(wanted, outputs={name: content_hash(path) for name, path in call.results.items()})
        why = difference(made, wanted, ignored) or _tampered(call, made)
        if call.keep and (why or not all(path.exists() for path in call.results.values())):
            for entry in kept.entries(call.folder):
                fits = entry.made.outputs.keys() == call.results.keys()
                if fits and not difference(entry.made, wanted, ignored) and entry.whole:
                    restore[step] = entry
                    made, why = entry.made, None
                    break
        if why:
            stale[step] = why
        recipe = (wanted if why else made).recipe
        for name, result in call.results.items():
            sources[str(result)] = Source(None if why else made.outputs[name], recipe)
    return stale, restore


def _tampered(call: Call, made: Provenance) -> Why | None:
    for name, path in call.results.items():
        if name not in made.outputs or (path.exists() and content_hash(path) != made.outputs[name]):
            return Why("unrecorded", f"{path} is not the file that was recorded")
    return None


def vouch_for(steps: list[Step]) -> None:
    """Record the outputs that are there as made by these steps, which come with producers first."""
    absent: dict[str, Source] = {}
    for call in (step.call for step in steps if step.call):
        inputs = {
            name: [absent.get(path) or source_of(Path(path)) for path in paths]
            for name, paths in call.inputs.items()
        }
        outputs = {name: content_hash(path) for name, path in call.results.items() if path.exists()}
        ended = max((call.results[name].stat().st_mtime for name in outputs), default=0)
        made = Provenance(call.stage, call.code, call.settings, inputs, outputs, ended)
        made.attach(call.folder)
        absent |= {
            path: Source(None, made.recipe) for path in call.outputs.values() if not Path(path).exists()
        }
