"""The phrases by which a change brings up an item of the store."""

import re

from decisis._knowledge.terms import is_identifier, terms_of, words_for

_MOST_NAMES = 3
_MOST_WORDS = 3
_NAME = r"`([^`,]{1,60})`|\w+(?:\.\w\w+)*"
_OF_ANY_RULE = terms_of("never always don avoid prefer shall cannot required forbidden call keep make every 禁止 必須")
_ENDINGS = r"(?:(?<![\u3400-\u9fff])[\u3400-\u9fff])?[\u3040-\u309f]+"
"""Japanese particles and inflections, with the lone kanji that is a verb's stem."""


def triggers_for(sentence: str) -> list[str]:
    """The code that it names. Failing that, its subject as one phrase: any single word of it is in too many changes."""
    found = re.finditer(_NAME, sentence, re.ASCII)
    names = [each[1] or each[0] for each in found if terms_of(each[0]) and (each[1] or _is_code(each[0]))]
    if names:
        return list(dict.fromkeys(names))[:_MOST_NAMES]
    words = re.sub(_ENDINGS, " ", sentence)
    subject = [term for term, _ in terms_of(words).most_common() if term not in _OF_ANY_RULE]
    return [" ".join(words_for(subject[:_MOST_WORDS], words))] if subject else []


def _is_code(word: str) -> bool:
    return "." in word or any(map(is_identifier, terms_of(word)))
