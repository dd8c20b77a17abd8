"""The text inside a file, however it is packed. Packing is known by content, never by name."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from daydream.util.errors import DaydreamError
from daydream.util.text import printable

BLOCK = 4 << 20
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)
_UNPACK = "archive. Unpack it, and import what is inside"
_SAVE_AS = "Save it as .xlsx or CSV, and give that"
_FOREIGN = {
    rb"7z\xbc\xaf": f"a 7z {_UNPACK}",
    rb"Rar!\x1a": f"a RAR {_UNPACK}",
    rb"(?s).{257}ustar": f"a tar {_UNPACK}",
    rb"\xd0\xcf\x11\xe0": f"an old or password-protected Office file. {_SAVE_AS}",
}
# Office files are zip files, and each kind has a member that tells it.
_OFFICE_MEMBERS = {
    "xl/workbook.bin": f"a binary workbook. {_SAVE_AS}",
    "META-INF/manifest.xml": f"an OpenDocument file. {_SAVE_AS}",
    "word/document.xml": "a Word document. Save it as plain text, and give that",
}
_CHESSBASE = (".cbh", ".cbv", ".cbg", ".2cbh", ".si4", ".si5")


def open_zstd(stream: Any) -> Any:
    # Unlike the zstandard package, pyarrow notices a frame that is cut short.
    return pa.CompressedInputStream(pa.PythonFile(stream, "r"), "zstd")


_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": open_zstd,  # pzstd starts with a skippable frame
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def texts(path: Path) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each text's name and blocks: several for a zip file, else one. Read each before taking the next."""
    if path.suffix.lower() in _CHESSBASE:
        raise DaydreamError(f"{path} is a ChessBase or SCID database. Export it as PGN, and import that.")
    with path.open("rb") as handle:
        if not handle.peek().startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield str(path), _unpacked(handle, str(path))
            return
        with _blaming(str(path)):
            archive = zipfile.ZipFile(handle)
        for member in _OFFICE_MEMBERS.keys() & set(archive.namelist()):
            raise DaydreamError(f"{path} is {_OFFICE_MEMBERS[member]}.")
        for member in _members(archive):
            name = f"{path}/{printable(member)}"
            try:
                with _blaming(name):
                    stream = archive.open(member)
            except RuntimeError:  # a password, or a method that zipfile lacks
                raise DaydreamError(
                    f"{name} needs a password or a rare kind of zip. Unpack it, and import what is inside."
                ) from None
            with stream:
                yield name, _unpacked(stream, name)


def blocks(stream: Any, name: str) -> Iterator[bytes]:
    with _blaming(name):
        while block := stream.read(BLOCK):
            yield block


def _members(archive: zipfile.ZipFile) -> list[str]:
    """The PGN files if there are any, which leaves out a README; else all that are not hidden."""
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]
    return [name for name in names if ".pgn" in PurePosixPath(name.lower()).suffixes] or names


def _unpacked(stream: Any, name: str) -> Iterator[bytes]:
    with _blaming(name):
        head = stream.peek(8)
    opener = next((opener for magic, opener in _OPENERS.items() if re.match(magic, head)), None)
    for number, block in enumerate(blocks(opener(stream) if opener else stream, name)):
        if number == 0 and block.startswith(b"PK\x03\x04"):
            raise DaydreamError(
                f"{name} is a zip file or a workbook within an archive. Unpack it, and give that."
            )
        for magic, kind in _FOREIGN.items():
            if number == 0 and re.match(magic, block):
                raise DaydreamError(f"{name} is {kind}.")
        yield block


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if getattr(error, "errno", None):  # the system's fault, not the file's
            raise
        raise DaydreamError(
            f"{name} is cut short or damaged ({str(error).rstrip('.')}). Fetch or pack it again."
        ) from None
