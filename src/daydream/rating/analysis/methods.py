"""Starts the analyst that a calibration needs, or that a new calibration's settings ask for."""

from daydream.game.rules import Rules
from daydream.rating.analysis.analyst import Analyst, CheckingAnalyst
from daydream.rating.analysis.engines import AnalysisEngine, Stockfish, is_stockfish
from daydream.rating.analysis.fixed_depth import FixedDepthAnalyst
from daydream.rating.analysis.schema import AnalysisMethod
from daydream.settings import EngineSettings


def new_analyst(rules: Rules, program: str, depth: int, nodes: int, settings: EngineSettings) -> Analyst:
    """Start an analyst with whichever version of `program`, "fairy-stockfish" or "stockfish", is at hand."""
    engine = Stockfish(rules, settings) if program == "stockfish" else AnalysisEngine(rules, settings)
    return CheckingAnalyst(rules, engine, depth, nodes)


def analyst_for(method: AnalysisMethod, rules: Rules, settings: EngineSettings) -> Analyst:
    """Start an analyst that works by exactly this method. Another version of the engine is refused."""
    if method.nodes is None:
        analyst: Analyst = FixedDepthAnalyst(rules, method.depth, settings)
    else:
        program = "stockfish" if is_stockfish(method.engine) else "fairy-stockfish"
        analyst = new_analyst(rules, program, method.depth, method.nodes, settings)
    if analyst.method != method:
        analyst.engine.close()
    method.require(analyst.method, analyst.engine.setting, analyst.engine.advice)
    return analyst
