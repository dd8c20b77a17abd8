"""What `daydream explain` found: a summary by reason, and a page that draws some attempts of each reason."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from daydream.game.rules import Rules
from daydream.near_misses.recorded.games import Transcript, replay_transcripts
from daydream.near_misses.recorded.judging import BAD_ROW, Verdict
from daydream.near_misses.recorded.reading import AttemptRow
from daydream.reports.drawing.palette import reason_label
from daydream.reports.pages.cases import describe_case
from daydream.reports.serializer import PageData
from daydream.reports.templates import render_board_page
from daydream.results.gate import NON_MOVES
from daydream.util.files import write_text
from daydream.util.tables import aligned_lines
from daydream.util.text import counted, printable

_CASES_PER_REASON = 10
_BAD_ROWS_LISTED = 5


def headline(verdicts: Sequence[Verdict]) -> str:
    judged = [verdict for verdict in verdicts if verdict.legal is not None]
    legal = sum(bool(verdict.legal) for verdict in judged)
    moves = sum(verdict.reason not in NON_MOVES for verdict in judged)
    text = f"{legal:,} of {len(judged):,} attempts are legal"
    text += f" ({legal / len(judged):.1%})." if judged else "."
    if 0 < moves < len(judged):
        text += f" Of the {moves:,} that are tries at a move, {legal / moves:.1%} are."
    if bad_rows := len(verdicts) - len(judged):
        text += f" {counted(bad_rows, 'row')} could not be judged."
    return text


def summary(verdicts: Sequence[Verdict]) -> str:
    """Return the text that the command prints."""
    rows_by_reason = _rows_by_reason(verdicts)
    bad_rows = rows_by_reason.pop(BAD_ROW, [])
    judged = len(verdicts) - len(bad_rows)

    def section(title: str, reasons: list[str]) -> list[str]:
        if not reasons:
            return []
        counts = {reason: len(rows_by_reason[reason]) for reason in reasons}
        table = [(reason, f"{count:,}", f"{count / judged:.1%}") for reason, count in counts.items()]
        return ["", title, *(f"  {line}" for line in aligned_lines(table, "<>>"))]

    lines = [headline(verdicts)]
    lines += section("Rule errors", [reason for reason in rows_by_reason if reason not in NON_MOVES])
    non_moves = [reason for reason in rows_by_reason if reason in NON_MOVES]
    lines += section("Not one move, and so no rule errors", non_moves)
    if bad_rows:
        lines += ["", "Bad rows"]
        lines += [f"  {printable(verdicts[row].sentence or '')}" for row in bad_rows[:_BAD_ROWS_LISTED]]
    if len(bad_rows) > _BAD_ROWS_LISTED:
        lines.append(f'  and {len(bad_rows) - _BAD_ROWS_LISTED:,} more, with the reason "{BAD_ROW}"')
    return "\n".join(lines)


def write_page(
    name: str, rows: Sequence[AttemptRow], verdicts: Sequence[Verdict], rules: Rules, out: Path
) -> None:
    rows_by_reason = _rows_by_reason(verdicts)
    groups: list[PageData] = []
    for reason, indices in rows_by_reason.items():
        if reason == BAD_ROW:
            continue
        note = f"{len(indices):,}" + (", no rule error" if reason in NON_MOVES else "")
        cases = _cases(indices, rows, verdicts, rules)
        groups.append(
            {"key": reason, "label": reason_label(reason), "note": note, "colour": reason, "cases": cases}
        )
    commonest = max(groups, key=lambda group: len(rows_by_reason[group["key"]]))["label"] if groups else ""
    page = render_board_page(
        "cases/explained.html", name, rules, headline(verdicts), {"groups": groups}, commonest=commonest
    )
    write_text(out, page)


def _rows_by_reason(verdicts: Sequence[Verdict]) -> dict[str, list[int]]:
    """Return the indices of the rows with each reason. Rule errors come first, with the commonest on top."""
    indices = defaultdict(list)
    for index, verdict in enumerate(verdicts):
        if verdict.reason:
            indices[verdict.reason].append(index)
    return dict(sorted(indices.items(), key=lambda pair: (pair[0] in NON_MOVES, -len(pair[1]))))


def _cases(
    indices: list[int], rows: Sequence[AttemptRow], verdicts: Sequence[Verdict], rules: Rules
) -> list[PageData]:
    """Describe a few of these rows. They are spread over the file, since neighbours are often of one turn."""
    count = min(_CASES_PER_REASON, len(indices))
    chosen = [indices[step * len(indices) // count] for step in range(count)]
    replays = replay_transcripts([Transcript.of(rows[index].values) for index in chosen], rules, whole=True)
    cases = []
    for index, replay in zip(chosen, replays, strict=True):
        written = verdicts[index].written
        if written and not isinstance(replay, str):
            where = rows[index].where
            cases.append(
                describe_case(
                    rules, replay.game.moves, "", written, where[:1].upper() + where[1:], replay.fen
                )
            )
    return cases
