"""What `daydream explain` found: a summary by reason, and a page that draws attempts of each."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from daydream.game.rules import Rules
from daydream.near_misses.recorded.games import Transcript, replayed
from daydream.near_misses.recorded.judging import BAD_ROW, Verdict
from daydream.near_misses.recorded.reading import Row
from daydream.reports.drawing.palette import reason_label
from daydream.reports.pages.cases import case
from daydream.reports.templates import render_stage
from daydream.results.gate import NON_MOVES
from daydream.util.files import write_text
from daydream.util.tables import aligned_lines
from daydream.util.text import printable

DRAWN = 10  # attempts of each reason
LISTED = 5  # bad rows


def _by_reason(verdicts: Sequence[Verdict]) -> dict[str, list[int]]:
    """Row numbers. Rule errors come first, the commonest on top."""
    found = defaultdict(list)
    for index, verdict in enumerate(verdicts):
        if verdict.reason:
            found[verdict.reason].append(index)
    return dict(sorted(found.items(), key=lambda pair: (pair[0] in NON_MOVES, -len(pair[1]))))


def headline(verdicts: Sequence[Verdict]) -> str:
    judged = [verdict for verdict in verdicts if verdict.legal is not None]
    legal = sum(bool(verdict.legal) for verdict in judged)
    moves = sum(verdict.reason not in NON_MOVES for verdict in judged)
    words = f"{legal:,} of {len(judged):,} attempts are legal" + (
        f" ({legal / len(judged):.1%})." if judged else "."
    )
    if 0 < moves < len(judged):
        words += f" Of the {moves:,} that are tries at a move, {legal / moves:.1%} are."
    if bad := len(verdicts) - len(judged):
        words += f" {bad:,} {'row' if bad == 1 else 'rows'} could not be judged."
    return words


def summary(verdicts: Sequence[Verdict]) -> str:
    reasons = _by_reason(verdicts)
    bad = reasons.pop(BAD_ROW, [])
    judged = len(verdicts) - len(bad)
    lines = [headline(verdicts)]
    for title, apart in (("Rule errors", False), ("Not one move, and so no rule errors", True)):
        own = {reason: len(rows) for reason, rows in reasons.items() if (reason in NON_MOVES) == apart}
        lines += ["", title] * bool(own)
        counts = [(reason, f"{count:,}", f"{count / judged:.1%}") for reason, count in own.items()]
        lines += [f"  {line}" for line in aligned_lines(counts, "<>>")]
    lines += ["", "Bad rows"] * bool(bad)
    lines += [f"  {printable(verdicts[index].sentence or '')}" for index in bad[:LISTED]]
    lines += [f'  and {len(bad) - LISTED:,} more, with the reason "{BAD_ROW}"'] * (len(bad) > LISTED)
    return "\n".join(lines)


def write_page(name: str, rows: Sequence[Row], verdicts: Sequence[Verdict], rules: Rules, out: Path) -> None:
    groups = []
    for reason, found in _by_reason(verdicts).items():
        if reason == BAD_ROW:
            continue
        # Spread over the file, since neighbours are often of one turn.
        drawn = [
            found[place * len(found) // min(DRAWN, len(found))] for place in range(min(DRAWN, len(found)))
        ]
        games = replayed([Transcript.of(rows[index].values) for index in drawn], rules, whole=True)
        cases = [
            case(rules, played.game.moves, "", written, _capitalised(rows[index].where), played.fen)
            for index, played in zip(drawn, games, strict=True)
            if not isinstance(played, str) and (written := verdicts[index].written)
        ]
        note = f"{len(found):,}" + (", no rule error" if reason in NON_MOVES else "")
        groups.append({"label": reason_label(reason), "note": note, "colour": reason, "cases": cases})
    write_text(out, render_stage("cases/explained.html", name, rules, headline(verdicts), {"groups": groups}))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
