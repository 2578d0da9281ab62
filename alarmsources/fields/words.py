"""Names and values as they are compared, whatever their letter case and spacing."""

import re
import unicodedata


def words(text: str) -> list[str]:
    """
    >>> words("ActiveUnacked"), words(" État_alarme (UTC)"), words("PLCTime2")
    (['active', 'unacked'], ['etat', 'alarme', 'utc'], ['plc', 'time', '2'])
    """
    bare = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", bare)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def folded(value: str) -> str:
    """A value as it is compared. Spreadsheets and data frames write the code 1 as 1.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", value).strip().casefold())
