"""Run as a program, it puts the move generator in Numba's cache. One compilation serves every rule set."""

from daydream.corpus.standard import CHESS
from daydream.game.games import GeneratorGame

if __name__ == "__main__":
    GeneratorGame(CHESS).outcome()
