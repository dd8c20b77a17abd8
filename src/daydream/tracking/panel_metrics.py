"""Names the figures of the panel, and each result's tokens and cost, as MLflow's metrics."""

from daydream.results.base import Proportion
from daydream.results.panel import ChangedRules, Panel, PanelScores, Retries
from daydream.results.usage import Usage


def usage_metrics(prefix: str, usage: Usage | None) -> dict[str, float]:
    """Return a result's requests, and its tokens and cost if they are known."""
    if usage is None:
        return {}
    metrics: dict[str, float] = {"requests": usage.requests}
    if usage.uncounted_requests < usage.requests:
        metrics |= {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
    if usage.cost is not None:
        metrics["cost"] = usage.cost
    return {prefix + name: value for name, value in metrics.items()}


def panel_metrics(result: Panel | Retries | ChangedRules) -> dict[str, float]:
    """Return a result's rates and usage. Each name starts with that of the result's file."""
    shares: dict[str, Proportion | None]
    if isinstance(result, Panel):
        with_fen = result.with_fen.legal if isinstance(result.with_fen, PanelScores) else None
        shares = {"legal_moves_alone": result.moves_alone.legal, "legal_with_fen": with_fen}
    elif isinstance(result, Retries):
        shares = {f"legal_told_{told}": share for told, share in result.recovered.items()}
    else:
        scores = {"recites": result.recites, "finds": result.finds}
        shares = {name: score.played for name, score in scores.items() if score}
    prefix = result.FILE_NAME.replace(".json", "_")
    rates = {prefix + name: share.rate for name, share in shares.items() if share}
    return rates | usage_metrics(prefix, result.usage)
