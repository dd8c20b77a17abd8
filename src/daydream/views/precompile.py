"""Run as a program, it puts the move generator in Numba's cache. One compilation serves every rule set."""

from daydream.game.games import GeneratorGame
from daydream.game.rules import Rules
from daydream.game.variants import BUILT_IN, Definition

if __name__ == "__main__":
    chess = Definition(name="chess", base="chess", options={})
    GeneratorGame(Rules(chess, BUILT_IN["chess"]["startFen"], "generator"))
