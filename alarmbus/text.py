"""Alarm names are the plant's text: in a terminal or a log they are never control codes."""

_CONTROL_CODES = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}


def plain(text: str) -> str:
    r"""
    >>> print(plain("PUMP\x1b[2J"))
    PUMP\x1b[2J
    """
    return text.translate(_CONTROL_CODES)
