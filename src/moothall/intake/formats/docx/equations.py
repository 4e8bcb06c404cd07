"""Converts an Office Math equation to linear notation, such as `(a+b)/2` or `10^6`."""

import re
from xml.etree.ElementTree import Element

from moothall.intake.formats.docx.package import FALSE_VALUES, M, W, get_local_name
from moothall.intake.unread import format_unread_marker

_ATOM = re.compile(r"\d+(?:\.\d+)?|.?|\([^()]*\)")
# Each field is a child element, in parentheses unless it is an atom.
_TEMPLATES = {
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "sPre": "(_{sub}^{sup}){e}",
    "limUpp": "{e}^{lim}",
}
_CONTAINERS = {"oMath", "e", "num", "den", "sub", "sup", "deg", "lim", "fName", "r", "box", "ins", "moveTo"}
_INVISIBLE = {"del", "moveFrom", "bookmarkStart", "bookmarkEnd", "proofErr", "lastRenderedPageBreak"}


def convert_equation(element: Element | None) -> str:
    if element is None or (name := get_local_name(element)) in _INVISIBLE or name.endswith("Pr"):
        return ""

    def convert_child(child_name: str) -> str:
        return convert_equation(element.find(M + child_name))

    def convert_operand(child_name: str) -> str:
        text = convert_child(child_name)
        return text if _ATOM.fullmatch(text) else f"({text})"

    def get_property(property_name: str, default: str) -> str:
        found = element.find(f"{M}{name}Pr/{M}{property_name}")
        return default if found is None else found.get(M + "val", "")

    def join_arguments(parent: Element, separator: str) -> str:
        return separator.join(map(convert_equation, parent.findall(M + "e")))

    match name:
        case "t":
            return element.text or ""
        case "r" if any(
            item.tag in (W + "strike", W + "dstrike", W + "vanish") and item.get(W + "val") not in FALSE_VALUES
            for item in element.iterfind(f"{W}rPr/*")
        ):
            return format_unread_marker("equation")
        case _ if name in _CONTAINERS:
            parts = [(child, text) for child in element if (text := convert_equation(child))]
            # Without the parentheses, 2 followed by 1/3 would read as 21/3, and x^2 followed by 3 as x^23.
            return "".join(
                f"({text})" if _needs_parentheses(parts, index) else text for index, (_, text) in enumerate(parts)
            )
        case _ if name in _TEMPLATES:
            template = _TEMPLATES[name]
            return template.format_map({key: convert_operand(key) for key in re.findall(r"{(\w+)}", template)})
        case "f":
            operator = " atop " if get_property("type", "bar") == "noBar" else "/"
            return convert_operand("num") + operator + convert_operand("den")
        case "rad":
            degree = convert_child("deg")
            return f"root({degree}, {convert_child('e')})" if degree else f"√({convert_child('e')})"
        case "d":
            arguments = join_arguments(element, get_property("sepChr", "|"))
            return get_property("begChr", "(") + arguments + get_property("endChr", ")")
        case "nary":
            bounds = [prefix + text for prefix, key in (("_", "sub"), ("^", "sup")) if (text := convert_operand(key))]
            return f"{get_property('chr', '∫')}{''.join(bounds)} {convert_operand('e')}"
        case "func":
            return f"{convert_child('fName')} {convert_operand('e')}"
        case "limLow":
            return f"{convert_child('e')}_{convert_operand('lim')}"
        case "acc":
            return convert_operand("e") + get_property("chr", "\u0302")
        case "bar":
            return f"{'overline' if get_property('pos', 'bot') == 'top' else 'underline'}({convert_child('e')})"
        case "eqArr":
            return join_arguments(element, "; ")
        case "m":
            return "; ".join(join_arguments(row, ", ") for row in element.findall(M + "mr"))
        case _:
            return format_unread_marker("equation")


def _needs_parentheses(parts: list[tuple[Element, str]], index: int) -> bool:
    name = get_local_name(parts[index][0])
    if name != "f" and name not in _TEMPLATES:
        return False
    previous = parts[index - 1][1][-1] if index else ""
    following = parts[index + 1][1][0] if index + 1 < len(parts) else ""
    is_after_operand = previous.isalnum() or previous in ("/", "÷") if name == "f" else False
    return is_after_operand or following.isalnum() or (previous.isdigit() and parts[index][1][0].isdigit())
