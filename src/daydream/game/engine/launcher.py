"""A script that turns its process into a UCI engine, and ties the engine's life to the parent process.

    launcher.py PARENT_PID binary PATH     runs the Fairy-Stockfish program at PATH
    launcher.py PARENT_PID library PATH    runs the engine's `main` inside pyffish's extension module at PATH

Closing its pipe is not enough to stop an engine, which reads nothing during a long search. Nor does the pipe
close while a forked worker holds the other end. The script runs without site-packages, so it must import
only the standard library.
"""

import ctypes
import os
import signal
import sys
import threading
import time

# This request to Linux's `prctl` names a signal that the process gets when its parent ends.
PR_SET_PDEATHSIG = 1


def run_binary(path: str) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.execv(path, [path])


def run_library(path: str, parent_pid: int) -> None:
    threading.Thread(target=exit_with_parent, args=(parent_pid,), daemon=True).start()
    argv = (ctypes.c_char_p * 2)(b"fairy-stockfish", None)
    os._exit(ctypes.CDLL(path).main(1, argv))


def exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(0.2)
    os._exit(1)


def main(parent_pid: int, kind: str, path: str) -> None:
    if kind == "binary":
        run_binary(path)
    else:
        run_library(path, parent_pid)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3])
