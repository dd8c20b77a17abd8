"""Run as a script, this becomes a UCI engine: `launcher.py PARENT_PID library|binary PATH`."""

import ctypes
import os
import signal
import sys
import threading
import time

PR_SET_PDEATHSIG = 1


def follow(parent: int) -> None:
    # A closed pipe does not stop the engine in a long search, or while a forked worker holds the other end.
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def main(parent: int, kind: str, path: str) -> None:
    if kind == "binary":
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        os.execv(path, [path])
    threading.Thread(target=follow, args=(parent,), daemon=True).start()
    os._exit(ctypes.CDLL(path).main(1, (ctypes.c_char_p * 2)(b"fairy-stockfish", None)))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3])
