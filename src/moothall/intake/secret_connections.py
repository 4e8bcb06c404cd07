"""Finds credentials by their position in a URL, an HTTP header or the arguments of a client, or by their format."""

import re
from collections.abc import Iterator

from moothall.intake.secret_values import (
    CAMEL_CASE_NAME,
    WITHHELD,
    Span,
    decode_base64_text,
    is_literal,
    looks_random,
    lower_ascii,
)

# An unescaped password can contain @, so the host starts after the last one.
_URL_PASSWORD = re.compile(
    r"""://[^\s/:"'`<>]{0,200}+:((?:[^\s/"'`<>@]{0,200}+@){0,4}?[^\s"'`<>@]{0,200}+)"""
    r"""@(?=[\w\[$%{/-][^\s/@"'`,]{0,200}+(?!@))"""
)
# In https://host:8080/@scope, the colon precedes a port.
_PORT = re.compile(r"\d*[/?#]")
_AUTHORIZATION = re.compile(
    r"""(?:authorization\\?["']?\]?\ ?[:=,]?\ ?(?:[b\\]?["'`])?(?P<scheme>(?:basic|bearer|token|bot|apikey|key|ssws)\ )?
    |bearer\ )(?P<value>[\w+/=.~:-]{4,4000}+)(?![(\[{$])""",
    re.VERBOSE,
)
_IDENTIFIER = re.compile(r"[A-Za-z_.:-]+")
# Each pattern, in lowercase, applies where its keyword is in the match or earlier in the same command.
_POSITIONAL_SECRETS = {
    keyword: re.compile(pattern)
    for keyword, pattern in {
        "curl": r""" -(?:u ?|-user[ =])["']?[^\s:"']{0,100}+:([^\s"';|&]++)""",
        "mysql": r""" -p["']?(?![\d:]+\s|\+)([^\s"';|&]++)""",
        "redis-cli": r""" -a ["']?([^\s"';|&+]++)""",
        ".login(": r"""\.login\(["'][^"'\n]{0,100}+["'], ?["']([^"'\s]++)["']\)""",
        "sshpass": r"""sshpass -p ?["']?([^\s"';|&]++)""",
        "docker login": r""" -p ["']?([^\s"';|&]++)""",
        "sqlcmd": r""" -p ["']?([^\s"';|&]++)""",
        "openssl": r""" pass:([^\s"';|&]++)""",
        "configure set": r"""_(?:access_key|token) ["']?([^\s"';|&]++)""",
        "chpasswd": r""":([^\s"':;|&]{1,100}+)["']? ?\| ?(?:sudo )?chpasswd""",
        "-securestring": r"""-securestring (?:-string )?["']([^"'\n]++)["']""",
        "getconnection(": r"""getconnection\([^\n]{1,200}?, ?"([^"\s]++)"\)""",
        "credential": r"""credentials?\(["'][^"'\n]{0,100}+["'], ?["']([^"'\s]++)["']\)""",
        "jwt.": r"""jwt\.(?:sign|verify|encode|decode)\((?:[\w.]++|\{[^{}\n]{0,200}+\}), ?["']([^"'\s]++)["']""",
        "</string>": r"(?:password|secret|token|api_?key)</key>\s{0,40}+<string>([^<\s]++)</string>",
        "password | ": r"\| password \| `?((?=[^\s|]{0,100}\d)[^\s|`]{6,100}+)`? \|",
        "identified ": r"identified (?:with \w+ )?by '([^'\n]++)'",
        "@tcp(": r""":([^\s:"'`]{1,100}?)@tcp\(""",
        "jdbc:oracle": r"""jdbc:oracle:\w+:\w+/([^\s"'@]++)@""",
        "auth": r"""auth=?\(["'][^"'\n]{0,100}+["'], ?["']([^"'\s]++)["']\)""",
        "sig": r"(?:sig|signature)(?:(?<=[?&-]sig)|(?<=[?&-]signature))=([\w%+/=-]{20,}+)(?!\()",
        "cookie": r"(?:sess(?:ion)?_?(?:id)?|sid)=(?=[a-z]{0,40}\d)([\w%+/=.-]{16,}+)(?!\()",
        "/api/webhooks/": r"/api/webhooks/\d+/([\w-]{20,}+)",
    }.items()
}
_COMMAND_CHARS = 200
_QUOTED_ARGUMENT = re.compile(r"""(?<= )(?:"[^"\n]*+"|'[^'\n]*+')(?= |$)""")
_COMMAND_SEPARATOR = re.compile(r"\n|&&| \| ")
# Formats that cannot be code, whatever punctuation they contain. Each applies to a text that contains its keyword.
_FIXED_FORMATS = {
    keyword: re.compile(pattern)
    for keyword, pattern in {
        # WordPress keys, password hashes, and the private members of a JSON Web Key.
        "define(": r"define\( ?'[A-Z_]+_(?:KEY|SALT)', *+'([^'\n]{64})'",
        "$2": r"\$2[aby]\$\d\d\$([./A-Za-z\d]{53})",
        "$argon2": r"\$argon2\w+\$v=\d+\$[\w=,]+\$([A-Za-z\d+/]+\$[A-Za-z\d+/]+)",
        '"kty"': r'"(?:[dpqk]|d[pq]|qi)": ?"([\w-]{22,}+)"',
        # A token in the position of a URL's username.
        "@": r"https?://((?=[A-Za-z]*+\d)[A-Za-z\d]{32,}+)@",
        "密码": r"密码[ 是为:：=`*]{1,6}+((?=[A-Za-z!@#%_.-]{0,40}+\d)[A-Za-z\d][A-Za-z\d!@#%_.-]{5,}+)(?![(\[])",
    }.items()
}


def find_connection_secrets(text: str) -> Iterator[Span]:
    for password in _URL_PASSWORD.finditer(text):
        if is_literal(password[1]) and not _PORT.match(password[1]):
            yield password.span(1)
    for keyword, pattern in _FIXED_FORMATS.items():
        yield from (match.span(1) for match in pattern.finditer(text)) if keyword in text else ()
    lowercase = lower_ascii(text)
    if "authorization" in lowercase or "bearer " in lowercase:
        for header in _AUTHORIZATION.finditer(lowercase):
            value = text[slice(*header.span("value"))]
            if _is_header_credential(value) and (header["scheme"] or looks_random(value)):
                yield header.span("value")
    for keyword, pattern in _POSITIONAL_SECRETS.items():
        for match in pattern.finditer(lowercase) if keyword in lowercase else ():
            start, end = match.span(1)
            preceding = lowercase[max(0, match.start() - _COMMAND_CHARS) : match.start()].replace("\\\n", " ")
            # A separator inside a quoted argument does not end the command.
            command = _COMMAND_SEPARATOR.split(_QUOTED_ARGUMENT.sub("", preceding))[-1] + match[0]
            if keyword in command and is_literal(text[start:end]) and not text.startswith(WITHHELD, start):
                yield start, end


def _is_header_credential(value: str) -> bool:
    if CAMEL_CASE_NAME.fullmatch(value):
        return False
    return not _IDENTIFIER.fullmatch(value) or looks_random(value) or ":" in decode_base64_text(value)
