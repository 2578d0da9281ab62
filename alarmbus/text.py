"""Words for people."""

_CONTROL_CODES = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}


def plain(text: str) -> str:
    r"""Alarm names are the plant's text: in a terminal or a log they are never control codes.

    >>> print(plain("PUMP\x1b[2J"))
    PUMP\x1b[2J
    """
    return text if text.isprintable() else text.translate(_CONTROL_CODES)


def counted(count: int, one: str, many: str | None = None) -> str:
    """
    >>> counted(1, "group"), counted(1200, "family", "families")
    ('1 group', '1,200 families')
    """
    return f"{count:,} {one if count == 1 else many or one + 's'}"
