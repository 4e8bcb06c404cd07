"""Finds values that are assigned to a name such as `password`. Kingfisher misses these, or drops the weak ones."""

import re
import string
from collections.abc import Iterator
from enum import Enum, auto

from moothall.intake.secret_names import Sensitivity, classify_name
from moothall.intake.secret_values import WITHHELD, Span, decode_base64_text, is_literal, looks_random, lower_ascii


class Syntax(Enum):
    """Determines whether the unquoted value in `password = abc` is a literal or a variable."""

    CODE = auto()
    CONFIG = auto()
    # A message catalog, where `password` is the key of a label.
    TRANSLATION = auto()
    UNKNOWN = auto()


_CONFIG_PATH = re.compile(
    r"\.(ya?ml|ini|cfg|conf|cnf|config|properties|toml|env|service|(ba|z)?sh|bat)(\.(example|sample|template|dist|j2))?$"
    r"|(^|/)(\.env|dockerfile|makefile|\.\w+rc$|\.\w*profile$)",
    re.IGNORECASE,
)
_CODE_PATH = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|php|java|kts?|scala|groovy|gradle|cs|swift|dart|[ch](pp)?|cc|lua|pl|exs?"
    r"|tf|hcl|nix|sql|r|ps1)$",
    re.IGNORECASE,
)
_TRANSLATION_PATH = re.compile(r"(^|/)(locales?|i18n|l10n|lang|translations|values-\w+)/|(^|/)strings\.xml$")

# Matches the end of a name, what joins it to the value, and the value, in a lowercase copy of the text.
_ASSIGNMENT = re.compile(
    r"""
    (?:pass(?:word|wd|phrase)?|pwd?|psk|secret|token|key(?!\ withheld\])s?|auth|credentials?)
    (?:[_.-]?(?:\d{1,2}|base|b64|base64|data|hash|value|prod|production|staging|dev|test|old|new))?
    (?P<name_end>)(?![\ :="']{1,5}+\[key\ withheld\])
    (?:
        (?P<closing>\\?["']\]?|\])?
        (?:(?::\ ?&?(?:'static\ )?(?:\w++\[)?(?:str|string|secretstr|final)(?:[\]?]|\ \|\ none)?
            |\ string|\[\d*\])(?=\ ?=))?                                          # type annotation
        (?P<separator>[ \t]{0,40}+(?:=>|[:?]=|[!=]==?|:-|=|:(?:\*\*(?=\ ))?|\*\*:)[ \t]{0,40}+)
        (?:(?<=[=\ ])(?:\[\]byte\(|string::from\(|buffer\.from\(|field\(default=|[(\[]|(?<==)(?=\r?\n))
            \s{0,40}+(?=b?["'][^"'\n]{1,4000}+["'][\s,]{0,40}+[);\]])|""(?="))?    # wrapper around a literal
      | (?P<pair>\\?["']?,?\s{1,40}+\\?["']?value\\?["']?\ ?[:=]\ ?|",\\?"value\\?":  # name and value as two fields
            |:\ [>|]-?\r?\n\ ++(?=\S++\r?$)                                       # YAML block scalar
            |"\ \{[^{}]{0,200}?default\ *=\ *)                                    # Terraform variable
      | (?P<argument>["'],\ ?(?:default=)?|["']\)\ \{\ |\(|["'][\])]\ (?:\|\||\?\?|or)\ |\ (?:\|\||\?\?)\ )(?=["'])
      | (?P<element>"?>)(?=[^<\s]{1,200}</)
      | (?P<space>\ (?:is\ )?)(?=["']|[^\s=]++(?:\ *$|\ -)|(?<=is\ ))
    )
    (?:
        (?:[bru@]|secretstr\()?(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:[^\\\n]|\\.)){1,4000}+)(?P=quote)
      | (?P<bare>(?:(?<==)[*!]|(?![$%*!=]))[^\s"'`;&|<>,(){}\[\]\\]{1,4000}+)
    )
    """,
    re.VERBOSE | re.MULTILINE,
)
_OTHER_FORMS = ("pair", "argument", "element", "space")

_NAME_ALPHABET = string.ascii_letters + string.digits + "_.-"
_USER_FIELD = re.compile(r"""\b(?:user|username|login)["']? ?[:=]""")
_PASSWORD_LIKE = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[^\s/:]{6,}")
_NOT_A_SECRET = re.compile(
    r"(?i:0|1|true|false|null|none|nil|undefined|yes|no|on|off|required|optional|inherit|include|omit|same-origin|read"
    r"|write|str|string|bytes|bool|boolean|int|any|text|secretstr|enabled|disabled|always|never|basic|bearer|ldap|oauth2?"
    r"|oidc|saml|jwt|md5|sha-?\d+|bcrypt|scrypt|argon2\w*|pbkdf2\w*|plaintext|required\W.*|too[_ -]\w+|invalid)$"
    r"|\^.*\$$|\[[^\]]+-[^\]]+\][+*{]"  # regular expression
    r"|(?:/[a-z_-]+)+/?$|[^\x00-\u2e7f]+$"  # route, or a label in Chinese, Japanese or Korean
    r"|(?:npm:|workspace:)?[\^~>=v]*\d+\.(?:\d+|x)(?:$|[. ])"  # version
    r"|(?:~|\.\.?|/(?:etc|run|var|home|usr|opt|tmp|dev|mnt|path|root))/|[a-z]+://"  # path or URL
    r"|[\w./-]+\.(?:pem|key|json|txt|py|js|html|ya?ml|png|jpe?g|pdf|csv|zip|gz)$"  # filename
    r"|[A-Z][a-z]+\[[A-Za-z_., ]+\]$"  # type annotation
    r"|[\w-]*+\.\.\.$"  # abbreviated example
    r"|[A-Z]+(?:_[A-Z]+)+$"  # name of an environment variable
    r"|[+.,][\w.$]+[+.,]$"  # operand between two string literals
)
_VARIABLE = re.compile(r"[@:]?[A-Za-z_]++(?:\w*+(?=\.[a-z_]))?(?:[.?:>-]++[A-Za-z_]\w*+)*+[!?.:]?")
_PASSPHRASE = re.compile(r"[A-Za-z\d]+(?: [A-Za-z\d]+)+!?")
_KEYWORD = re.compile(r"pass|secret|token|key", re.IGNORECASE)
_CONFIG_VALUE = re.compile(r"\S{1,4000}+(?=[ \t\r]*(?:$| #))", re.MULTILINE)
_CONFIG_WORDS = re.compile(r"[A-Za-z\d]++(?: [A-Za-z\d]++){1,20}+(?=[ \t\r]*(?:$| #))", re.MULTILINE)
_LINE_CHARS = 200
_NAME_CHARS = 60
_SCOPE_CHARS = 500


def get_syntax(path: str) -> Syntax:
    if _TRANSLATION_PATH.search(path) and path.endswith((".json", ".yml", ".yaml", ".xml", ".properties")):
        return Syntax.TRANSLATION
    if _CODE_PATH.search(path):
        return Syntax.CODE
    return Syntax.CONFIG if _CONFIG_PATH.search(path) else Syntax.UNKNOWN


def find_assigned_secrets(text: str, syntax: Syntax) -> Iterator[Span]:
    lowercase = lower_ascii(text)
    position = 0
    while assignment := _ASSIGNMENT.search(lowercase, position):
        span = _get_secret_span(text, assignment, syntax)
        if span:
            yield span
        # A value that is not a secret can contain an assignment, as a connection string does.
        skipped_end = assignment.end() - _NAME_CHARS if assignment["bare"] else 0
        position = span[1] if span else max(assignment.end("name_end"), skipped_end)


def _get_secret_span(text: str, assignment: re.Match[str], syntax: Syntax) -> Span | None:
    is_quoted = assignment["quoted"] is not None
    start, end = assignment.span("quoted" if is_quoted else "bare")
    value = text[start:end]
    is_call_or_index = not is_quoted and text.startswith(("(", "[", "{"), end)
    if value == WITHHELD or (is_call_or_index and syntax is not Syntax.CONFIG):
        return None
    form = "separator" if assignment["separator"] else next(filter(assignment.group, _OTHER_FORMS))
    name_end = assignment.start("name_end")
    line_prefix = text[max(0, name_end - _LINE_CHARS) : name_end].rpartition("\n")[2]
    before_name = line_prefix.rstrip(_NAME_ALPHABET)
    name = line_prefix[len(before_name) :]
    sensitivity = _get_sensitivity(name, before_name, assignment, syntax)
    if not sensitivity:
        return None
    # In `-v "$PWD":/app`, the name is a variable that is read.
    if before_name.endswith("$") and assignment[form] == ":":
        return None
    if form in ("argument", "space") and not _is_setter(
        name, before_name, assignment[form], value, is_quoted=is_quoted
    ):
        return None
    if is_quoted:
        quote = assignment["quote"]
        # Backticks run a command in a shell, Ruby and PHP. In JavaScript and Markdown they enclose a literal.
        if quote == "`" and (" " in value or (syntax is not Syntax.CODE and assignment[form] == "=")):
            return None
        # In `"token=" + a + "b"`, the first quote closes a string.
        if form == "separator" and not assignment["closing"] and len(quote) == 1 and _is_in_string(before_name, quote):
            return None
    elif syntax is Syntax.CODE and form in ("pair", "space") and not name.startswith("--"):
        return None
    elif form == "separator":
        if syntax is Syntax.CONFIG and not before_name.strip(" \t-#") and (rest := _CONFIG_VALUE.match(text, start)):
            # YAML and INI values can contain punctuation. In a shell assignment, an operator ends the value.
            is_shell_operator = assignment[form] == "=" and text[end : end + 1] in ";&|<>"
            if rest[0].removesuffix(",") != value and not is_shell_operator:
                end, value = rest.end(), rest[0]
        # In a shell, the words after `A=b` are a command.
        if syntax is Syntax.CONFIG and text.startswith(" ", end) and assignment[form] != "=":
            words = None if before_name.strip(" \t-") else _CONFIG_WORDS.match(text, start)
            if words and sensitivity is Sensitivity.ANY_VALUE and _is_passphrase(words[0], is_setting=True):
                return words.span()
        if text.startswith(("(", "[", "{"), end):
            return None
        if not _is_unquoted_literal(name, before_name, assignment, value, text[end : end + 1], syntax):
            return None
    if " " in value:
        is_setting = syntax is Syntax.CONFIG or (
            assignment[form].strip() == "=" and not before_name.strip() and "." not in name
        )
        is_password = sensitivity is Sensitivity.ANY_VALUE and not _NOT_A_SECRET.match(value)
        return (start, end) if is_password and _is_passphrase(value, is_setting=is_setting) else None
    return (start, end) if _is_secret(name, sensitivity, value, syntax) else None


def _get_sensitivity(name: str, before_name: str, assignment: re.Match[str], syntax: Syntax) -> Sensitivity | None:
    # A line of a test report.
    if name == "PASS" and assignment["separator"] == ": " and syntax is not Syntax.CONFIG:
        return None
    # The branches of `ok ? "pass" : "fail"`.
    if assignment["closing"] and assignment["separator"] == " : " and before_name[:-1].endswith("? "):
        return None
    # As in `{user: "ada", pass: "swordfish"}`.
    name_end = assignment.start("name_end")
    if name == "pass" and _USER_FIELD.search(assignment.string, max(0, name_end - _LINE_CHARS), name_end):
        return Sensitivity.ANY_VALUE
    sensitivity = classify_name(name)
    is_label = syntax is Syntax.TRANSLATION or before_name[-7:].lower().endswith(("reset ", "forgot ", "change "))
    return Sensitivity.AMBIGUOUS if is_label and sensitivity is Sensitivity.ANY_VALUE else sensitivity


def _is_passphrase(value: str, *, is_setting: bool) -> bool:
    """Outside a setting, as in `errors.password = "Too short"`, a few words or a capitalized sentence are a message."""
    if not _PASSPHRASE.fullmatch(value) or _KEYWORD.search(value):
        return False
    return is_setting or (value.islower() and value.count(" ") >= 3)


def _is_setter(name: str, before_name: str, separator: str, value: str, *, is_quoted: bool) -> bool:
    """Whether a name and a value without an assignment operator are a setting, as in `--password VALUE`."""
    if separator.lower() == " is ":
        return name.lower() == "password" and (is_quoted or (len(value) > 3 and not _VARIABLE.fullmatch(value)))
    if separator == " ":
        is_directive = name.lower().endswith("requirepass") or before_name.lstrip() == "ENV "
        # Gradle, the C preprocessor and SQL.
        is_declaration = is_quoted and re.search(r"(?i)^\s*(?:#define\s+)?$|\b(?:user|role) \S+ ", before_name)
        is_directive |= name == "password" and not before_name.strip() and bool(_PASSWORD_LIKE.fullmatch(value))
        return name.startswith("--") or is_directive or bool(is_declaration)
    if separator == "(":
        return bool(re.search(r"(?i)(?:^|\.)(?:set|with)_?[a-z_]+$|\.password$", name))
    if "," in separator:
        return bool(
            re.search(r"(?i)(?:env|\.get|fetch|define|setdefault|config|property|put|_argument)\( ?.$", before_name)
        )
    return True


def _is_in_string(before_name: str, quotes: str) -> bool:
    """Whether one of the characters in `quotes` occurs an odd number of times before the name."""
    return 1 in [before_name.count(quote) % 2 for quote in quotes]


def _is_unquoted_literal(
    name: str, before_name: str, assignment: re.Match[str], value: str, next_character: str, syntax: Syntax
) -> bool:
    separator = assignment["separator"]
    if separator == ":-":
        return before_name.endswith("${")
    if separator == ":" and not assignment["closing"]:
        # A default value in a Spring placeholder.
        if before_name.endswith("${") and next_character == "}":
            return value[0].isalpha()
        # As in an ARN, or in the image reference `vault-secret:latest`.
        return syntax is not Syntax.CODE and looks_random(value)
    if separator == "=" and not assignment["closing"] and _is_in_string(before_name, "\"'`"):
        return syntax is not Syntax.CODE or not _KEYWORD.search(value) or not _VARIABLE.fullmatch(value)
    if syntax is Syntax.CODE:
        return before_name.lstrip().startswith(("#", "//")) and not _VARIABLE.fullmatch(value)
    if not _VARIABLE.fullmatch(value) or looks_random(value):
        return True
    # The value is a word, so it could be a variable or the start of a sentence.
    starts_line = not before_name.strip(" \t-#")
    if next_character == "," or "==" in separator:
        return False
    if separator == "=" and (name.isupper() or name.startswith("--") or before_name.endswith((";", "?", "&"))):
        return syntax is Syntax.CONFIG or "." not in value
    if syntax is Syntax.CONFIG:
        return starts_line or name.isupper()
    is_last_word = _CONFIG_VALUE.match(assignment.string, assignment.start("bare"))
    if not (starts_line and is_last_word):
        return False
    if ":" in separator and (name.isupper() or value.islower()):
        return True
    return "passw" in name.lower() and value.isalpha() and not _is_variable_in_scope(assignment, value)


def _is_variable_in_scope(assignment: re.Match[str], word: str) -> bool:
    """Whether `word` is named like a password variable, or the surrounding text assigns, declares or passes it."""
    scope = assignment.string[max(0, assignment.start() - _SCOPE_CHARS) : assignment.end() + _SCOPE_CHARS]
    word = word.lower()
    uses = (f"{word} =", f"{word}=", f"{word},", f"{word})", f"{word}:", f"{word} in ", f"as {word}", f"import {word}")
    return bool(_KEYWORD.search(word)) or word in ("pw", "pwd") or any(use in scope for use in uses)


def _is_secret(name: str, sensitivity: Sensitivity, value: str, syntax: Syntax) -> bool:
    if _NOT_A_SECRET.match(value) or not is_literal(value):
        return False
    if sensitivity is Sensitivity.AMBIGUOUS:
        return bool(_PASSWORD_LIKE.fullmatch(value))
    if sensitivity is Sensitivity.KEY:
        return looks_random(value, min_length=20)
    if sensitivity is Sensitivity.TOKEN:
        is_setting = syntax is Syntax.CONFIG and (name.isupper() or (len(value) >= 20 and value.isalnum()))
        is_setting &= not value.rstrip("kKM").isdigit()
        return is_setting or looks_random(value, min_length=12) or ":" in decode_base64_text(value)
    # In code, `"password": "Password"` is a label, and `API_KEY = "x-api-key"` is the name of a field.
    if syntax is Syntax.CONFIG or not _VARIABLE.fullmatch(value):
        return True
    name_letters, value_letters = (
        part.encode(errors="replace").translate(None, b"_.:-").lower() for part in (name, value)
    )
    is_label = name_letters.endswith(value_letters) or value_letters.endswith(name_letters)
    return not is_label or (name.isupper() and name_letters != value_letters and value.isalpha())
