"""From bytes to text. A person may name the encoding; else chardet does."""

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# No other code page is offered: a name is too short to tell them apart, and "Ibáñez" passes for Cyrillic.
WESTERN = "cp1252"
HOW_TO_NAME = "--encoding, or a tier's corpus.encoding"


def encoding_of(raw: bytes, among: tuple[str, ...] = (*UNICODE, WESTERN)) -> str:
    import chardet  # slow to load, and many commands read no text

    found = chardet.detect(
        raw, max_bytes=len(raw) + 1, include_encodings=among, no_match_encoding=among[-1], compat_names=False
    )
    return found["encoding"] or among[0]


def checked_encoding(name: str) -> str:
    try:
        "1. e4".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f'"{name}" is not an encoding. Name one such as utf-8, cp1251 or gbk') from None
    return name
