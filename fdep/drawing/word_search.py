"""How the words in a search box are matched."""

import re


def word_patterns(query: str) -> list[re.Pattern[str]]:
    """One for each word, to be sought in case-folded text. A number is found only as a whole number.

    >>> (three,) = word_patterns("3")
    >>> [text for text in ("3", "pump-3a", "13", "ti-301") if three.search(text)]
    ['3', 'pump-3a']
    """
    words = dict.fromkeys(query.casefold().split())
    return [re.compile(rf"(?<!\d){word}(?!\d)" if word.isdecimal() else re.escape(word)) for word in words]
