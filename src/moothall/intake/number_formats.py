"""Formats a spreadsheet's numbers and dates as they are displayed, but never with less precision than they have."""

import re
from datetime import datetime, time, timedelta

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, from_excel
from xlfmt import format_value

# The format to use for a date whose display depends on the reader's locale.
ISO_DATE = "yyyy-mm-dd"
# Quoted text, a color or condition, and an escaped, padding or fill character.
_LITERAL = r'"[^"]*"|\[(?![hms]+\])[^\]]*\]|[\\_*].'
_DIGIT_PLACEHOLDERS = re.compile(rf"{_LITERAL}|([0#?](?:[0#?,]*[0#?])?)(\.[0#?]*)?")
# A locale without a currency symbol, which xlfmt would display as "$".
_LOCALE = re.compile(r"\[\$-[^\]]*\]")
_SYSTEM_LOCALE = re.compile(r"\[\$-(f[48]00|x-sys\w+)\]", re.IGNORECASE)
# xlfmt omits a dot in a date unless it is escaped.
_DATE_DOT = re.compile(rf"{_LITERAL}|(\.)(?!0)")


def format_number(value: float, number_format: str, epoch: datetime) -> str:
    """`epoch` is the start of the workbook's date system."""
    if is_date_format(number_format):
        try:
            return _format_date(value, number_format, epoch)
        except OverflowError, ValueError:
            return _format_plain(value)
    if number_format in ("General", "@"):
        return _format_plain(value)
    number_format = _LOCALE.sub("", number_format)
    text = _apply_format(value, number_format)
    numbers = re.findall(r"[\d.,]*\d", text)
    # A label, such as "-" for zero, has no digits to round.
    if text and (not numbers or _is_exact(text, value)):
        return text
    if len(numbers) == 1:
        text = _apply_format(value, _DIGIT_PLACEHOLDERS.sub(_add_decimals, number_format))
    return text if text and _is_exact(text, value) else _format_plain(value)


def _apply_format(value: float, number_format: str) -> str:
    text: str = format_value(value, number_format).strip()
    # Some formats show the sign only as a color.
    is_sign_lost = value < 0 and re.search(r"\d", text) and text == format_value(-value, number_format).strip()
    return f"-{text}" if is_sign_lost else text


def _format_plain(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _add_decimals(match: re.Match[str]) -> str:
    return f"{match[1]}{match[2] or '.'}{'#' * 15}" if match[1] else match[0]


def _is_exact(text: str, value: float) -> bool:
    """Whether `text` has all the significant digits of `value`. Those after the 12th of a fraction are float error."""
    digits = str(int(value)) if value.is_integer() else f"{value:.11e}".partition("e")[0]
    return re.sub(r"\D", "", digits).strip("0") in re.sub(r"\D", "", text)


def _format_date(serial: float, number_format: str, epoch: datetime) -> str:
    moment = from_excel(serial, epoch, timedelta=is_timedelta_format(number_format))
    codes = re.sub(f"{_LITERAL}|am/pm", "", number_format.partition(";")[0].lower())
    if _SYSTEM_LOCALE.search(number_format) or not _is_unambiguous(codes) or _omits_field(moment, codes):
        if isinstance(moment, timedelta):
            return str(format_value(serial, "[h]:mm:ss.000")).removesuffix(".000")
        return str(moment).removesuffix(" 00:00:00")
    escaped = _DATE_DOT.sub(lambda match: r"\." if match[1] else match[0], _LOCALE.sub("", number_format))
    return str(format_value(serial, escaped, date1904=epoch == MAC_EPOCH)).strip()


def _is_unambiguous(codes: str) -> bool:
    """01/02/24 is ambiguous without a locale. Other letters than these are eras and localized names."""
    if re.search(r"[^\Wymdhs0]", codes):
        return False
    return codes.startswith("yyyy") or "mmm" in codes or not re.search("[dy]", codes)


def _omits_field(moment: datetime | time | timedelta, codes: str) -> bool:
    if isinstance(moment, timedelta):
        fields = {"m": moment.seconds // 60 % 60, "s": moment.seconds % 60, "0": moment.microseconds}
    else:
        fields = {"h": moment.hour, "h.*m|m.*s": moment.minute, "s": moment.second, "0": moment.microsecond}
    if isinstance(moment, datetime):
        fields |= {"y": moment.year, "d": moment.day - 1}
    return any(value and not re.search(code, codes) for code, value in fields.items())
