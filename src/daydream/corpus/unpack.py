"""Unpacks compressed files and zip archives as streams. The packing is told by content, never by name."""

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

BinaryStream = Any  # The streams of the standard library and of pyarrow share no type.

_BLOCK_BYTES = 4 << 20
_ERRORS_OF_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)

# A format's *magic* is the bytes with which its files start.
_MAX_MAGIC_BYTES = 8
_ZIP_MAGIC = b"PK\x03\x04"
_EMPTY_ZIP_MAGIC = b"PK\x05\x06"

# These formats are refused. Each text says what the file is, and what the user can do.
_UNPACK_ADVICE = "Unpack it, and import what is inside"
_SAVE_AS_ADVICE = "Save it as .xlsx or CSV, and give that"
_REFUSAL_BY_MAGIC = {
    rb"7z\xbc\xaf": f"a 7z archive. {_UNPACK_ADVICE}",
    rb"Rar!\x1a": f"a RAR archive. {_UNPACK_ADVICE}",
    rb"(?s).{257}ustar": f"a tar archive. {_UNPACK_ADVICE}",
    rb"\xd0\xcf\x11\xe0": f"an old or password-protected Office file. {_SAVE_AS_ADVICE}",
}
# Office files are zip files, and each kind has a member that tells it.
_REFUSAL_BY_ZIP_MEMBER = {
    "xl/workbook.bin": f"a binary workbook. {_SAVE_AS_ADVICE}",
    "META-INF/manifest.xml": f"an OpenDocument file. {_SAVE_AS_ADVICE}",
    "word/document.xml": "a Word document. Save it as plain text, and give that",
}
_CHESS_DATABASE_SUFFIXES = (".cbh", ".cbv", ".cbg", ".2cbh", ".si4", ".si5")


def open_zstd(stream: BinaryStream) -> BinaryStream:
    """Return a stream that unpacks a stream of zstd."""
    # Unlike the zstandard package, pyarrow notices a frame that is cut short.
    return pa.CompressedInputStream(pa.PythonFile(stream, "r"), "zstd")


_OPENER_BY_MAGIC: dict[bytes, Callable[[BinaryStream], BinaryStream]] = {
    rb"\x28\xb5\x2f\xfd": open_zstd,
    rb"[\x50-\x5f]\x2a\x4d\x18": open_zstd,  # The program pzstd starts with a skippable frame.
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def unpack_file(path: Path) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Yield a file's name with its unpacked blocks. For a zip file, yield those of each member instead.

    Read the blocks of one member before you take the next.
    """
    if path.suffix.lower() in _CHESS_DATABASE_SUFFIXES:
        raise DaydreamError(f"{path} is a ChessBase or SCID database. Export it as PGN, and import that.")
    with path.open("rb") as handle:
        if handle.peek().startswith((_ZIP_MAGIC, _EMPTY_ZIP_MAGIC)):
            yield from _unpack_zip(handle, path)
        else:
            yield str(path), _unpack_stream(handle, str(path))


def read_blocks(stream: BinaryStream, name: str) -> Iterator[bytes]:
    """Yield a stream's bytes in large blocks. If the stream is damaged, the error calls it `name`."""
    with _reporting_damage(name):
        while block := stream.read(_BLOCK_BYTES):
            yield block


def _unpack_zip(handle: BinaryStream, path: Path) -> Iterator[tuple[str, Iterator[bytes]]]:
    with _reporting_damage(str(path)):
        archive = zipfile.ZipFile(handle)
    for member, refusal in _REFUSAL_BY_ZIP_MEMBER.items():
        if member in archive.namelist():
            raise DaydreamError(f"{path} is {refusal}.")
    for member in _members_to_read(archive):
        name = f"{path}/{printable(member)}"
        try:
            with _reporting_damage(name):
                stream = archive.open(member)
        except RuntimeError:  # zipfile raises this for a password, and for a compression that it lacks.
            raise DaydreamError(f"{name} needs a password or a rare kind of zip. {_UNPACK_ADVICE}.") from None
        with stream:
            yield name, _unpack_stream(stream, name)


def _members_to_read(archive: zipfile.ZipFile) -> list[str]:
    """Return the PGN files, which leaves out a README. If there are none, return all visible files."""
    visible_files = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]
    pgn_files = [name for name in visible_files if ".pgn" in PurePosixPath(name.lower()).suffixes]
    return pgn_files or visible_files


def _unpack_stream(stream: BinaryStream, name: str) -> Iterator[bytes]:
    """Yield a stream's blocks, decompressed if the stream is compressed."""
    with _reporting_damage(name):
        head = stream.peek(_MAX_MAGIC_BYTES)
    for magic, opener in _OPENER_BY_MAGIC.items():
        if re.match(magic, head):
            stream = opener(stream)
            break
    for number, block in enumerate(read_blocks(stream, name)):
        if number == 0:
            _refuse_other_formats(block, name)
        yield block


def _refuse_other_formats(first_block: bytes, name: str) -> None:
    """Fail with advice if unpacked content is itself an archive or an Office file."""
    if first_block.startswith(_ZIP_MAGIC):
        raise DaydreamError(
            f"{name} is a zip file or a workbook within an archive. Unpack it, and give that."
        )
    for magic, refusal in _REFUSAL_BY_MAGIC.items():
        if re.match(magic, first_block):
            raise DaydreamError(f"{name} is {refusal}.")


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    """Turn an error from unpacking into one that names the damaged file."""
    try:
        yield
    except _ERRORS_OF_DAMAGE as error:
        if getattr(error, "errno", None):
            raise  # The fault is the operating system's, and not the file's.
        cause = str(error).rstrip(".")
        raise DaydreamError(f"{name} is cut short or damaged ({cause}). Fetch or pack it again.") from None
