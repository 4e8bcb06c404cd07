"""The language of a decision: that of our own words, and the one that models are asked to write in."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from moothall.core.errors import BadInput
from moothall.core.text import HAN, KANA_AND_HANGUL, words

# The standard tag for a language that was not identified.
UNDETERMINED = "und"

_ALIASES = {"chinese": "zh", "中文": "zh", "简体中文": "zh", "cn": "zh", "english": "en", "英文": "en", "英语": "en"}
_NAMES = {
    "en": "English",
    "de": "German",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "pt": "Portuguese",
    "ru": "Russian",
}
# Only words that the other languages of the Latin alphabet hardly use.
_ENGLISH = re.compile(r"the|this|that|which|what|who|why|how|should|would|does|are|our|your|and|with|it|or|we|use")
# In a question that mixes English and Chinese: words that only an English sentence has, words that also join the
# English names in a Chinese one, and words that make a Chinese sentence a question or a comparison.
_ENGLISH_GRAMMAR = re.compile(
    r"the|this|that|which|what|who|why|how|should|shall|would|could|can|does|do|is|are|our|your|we|you"
)
_ENGLISH_CONNECTIVES = re.compile(r"a|and|as|for|in|it|of|or|to|use|with")
_CHINESE_GRAMMAR = re.compile(
    r"还是|還是|或者|哪|吗|嗎|呢|什么|什麼|怎|如何|是否|应该|應該|可以|更|比较|比較|适合|適合|合适|做|作为|用来|选|選|(.)不\1|好\W*$"
)
_QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”|「[^」]*」|`[^`]*`|(?<!\w)'[^']*'")
_KANA_OR_HANGUL = re.compile(f"[{KANA_AND_HANGUL}]")


@dataclass(frozen=True)
class Language:
    tag: str

    @classmethod
    def of(cls, question: str) -> Language:
        """Product names are in Latin letters in any language, so only English function words count against Chinese."""
        if _KANA_OR_HANGUL.search(question):
            return cls(UNDETERMINED)
        if re.search(f"[{HAN}]", question):
            return cls("en" if _is_english_sentence(question) else "zh")
        return cls("en" if any(map(_ENGLISH.fullmatch, words(question))) else UNDETERMINED)

    @classmethod
    def named(cls, name: str) -> Language:
        tag = name.strip().casefold().replace("_", "-")
        if not re.fullmatch(r"[\w -]{2,30}", tag):
            raise BadInput(f"{name!r} is not a language. Give a code or a name, such as en, zh or French.")
        return cls(_ALIASES.get(tag, tag))

    @property
    def _base(self) -> str:
        return self.tag.partition("-")[0]

    def say(self, english: str, chinese: str) -> str:
        return chinese if self._base == "zh" else english

    def join(self, items: Iterable[str]) -> str:
        return self.say(", ", "、").join(items)

    def some(self, items: Sequence[str], most: int = 20) -> str:
        """The first of a list that may be long, and how many more there are."""
        more = len(items) - most
        return self.join(items[:most]) + (self.say(f" and {more} more", f" 等，另有 {more} 个") if more > 0 else "")

    @property
    def instruction(self) -> str:
        """The last line of every prompt: a small model follows the language of what it read last."""
        if self.tag == UNDETERMINED:
            return "Write every sentence in the language of the question."
        script = "繁體中文" if re.search("hant|tw|hk", self.tag) else "中文"
        english = f"Write every sentence in {_NAMES.get(self._base, self.tag.title())}."
        return self.say(english, f"Write every sentence in Chinese. 请用{script}填写每一项，不要用英文句子。")


def _is_english_sentence(question: str) -> bool:
    """For a question with Chinese characters: whether they are only names or quotations in an English sentence."""
    sentence = _QUOTED.sub(" ", question)
    sentence_words = words(sentence)
    english_count = sum(bool(_ENGLISH_GRAMMAR.fullmatch(word)) for word in sentence_words)
    chinese_count = len(re.findall(f"[{HAN}]", sentence))
    if not sentence_words or not sentence_words[0].isascii() or re.search("[？。，]", sentence):
        return False
    starts_in_english = bool(_ENGLISH_GRAMMAR.fullmatch(sentence_words[0]))
    # After "Which label is ...", a Chinese function word is part of a name.
    if _CHINESE_GRAMMAR.search(sentence) and not (starts_in_english and english_count >= 2):
        return (english_count >= 2 or starts_in_english) and chinese_count <= 2 * english_count
    english_count += sum(bool(_ENGLISH_CONNECTIVES.fullmatch(word)) for word in sentence_words)
    return chinese_count <= 4 * english_count
