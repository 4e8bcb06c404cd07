"""Assembles a docx's text from its parts: headers, body, notes and footers."""

from xml.etree.ElementTree import Element

from moothall.intake.formats.docx.body import BodyConverter, DocumentContext
from moothall.intake.formats.docx.numbering import Numbering, format_number
from moothall.intake.formats.docx.package import (
    Package,
    PackageLoader,
    Part,
    R,
    W,
    get_local_name,
    get_value,
    is_enabled,
)
from moothall.intake.formats.docx.styles import Styles
from moothall.intake.unread import format_unread_marker


def load_document(data: bytes, name: str) -> Package:
    return PackageLoader(data, name).load_package()


def convert_document(package: Package) -> str:
    return _DocumentConverter(package).convert_parts()


def _is_background(element: Element) -> bool:
    """Whether `element` is a page colour, or a DrawingML or VML shape behind the text."""
    is_behind_text = element.get("behindDoc") in ("1", "true") or "z-index:-" in element.get("style", "")
    return is_behind_text or element.tag == W + "background"


class _DocumentConverter:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._settings = package.get_part("settings").root
        self._notes: dict[str, list[str]] = {"footnote": [], "endnote": []}
        self._referenced = {
            (kind, element.get(W + "id")): element
            for kind in ("footnote", "endnote", "comment")
            for element in package.get_part(f"{kind}s").root
        }
        self._roots = [part.root for part in (package.main, *package.related.values())]
        styles = Styles(package.get_part("styles").root)
        numbering = Numbering(package.get_part("numbering").root, styles)
        has_background = any(_is_background(element) for root in self._roots for element in root.iter())
        self._context = DocumentContext(styles, numbering, self._convert_reference, has_background, set())

    def convert_parts(self) -> str:
        body = self._convert_element(self._package.main, self._package.main.root)
        lines = [*self._convert_margins("header"), body, *self._notes["footnote"], *self._notes["endnote"]]
        lines += self._convert_margins("footer")
        if any(root.find(f".//{W}delText") is not None for root in self._roots):
            self._context.omissions.add("text deleted by tracked changes")
        for kind, notes in self._notes.items():
            restarts = (item for root in self._roots for item in root.iterfind(f".//{W}{kind}Pr/{W}numRestart"))
            # A restart on each page depends on the layout, which a docx does not store.
            if len(notes) > 1 and any(get_value(restart) != "continuous" for restart in restarts):
                self._context.omissions.add(f"restarts of {kind} numbers")
        # Omitted content occupies no position on the page, and a marker there could split a word or a number.
        lines += map(format_unread_marker, sorted(self._context.omissions))
        return "\n".join(filter(None, lines))

    def _convert_element(self, part: Part, element: Element) -> str:
        return BodyConverter(self._context, part.links).convert_blocks(element)

    def _convert_margins(self, kind: str) -> list[str]:
        """Returns each distinct header or footer that some section displays."""
        references: dict[str, str] = {}
        displayed: dict[str, None] = {}
        for section in self._package.main.root.iter(W + "sectPr"):
            # A section inherits each type of reference that it does not define.
            for reference in section.findall(f"{W}{kind}Reference"):
                references[reference.get(W + "type", "default")] = reference.attrib[R + "id"]
            is_displayed = {
                "first": is_enabled(section, "titlePg"),
                "even": is_enabled(self._settings, "evenAndOddHeaders"),
            }
            displayed |= {identifier: None for key, identifier in references.items() if is_displayed.get(key, True)}
        parts = filter(None, map(self._package.related.get, displayed))
        texts = dict.fromkeys(self._convert_element(part, part.root) for part in parts)
        return [f"[{kind}: {text}]" for text in texts if text]

    def _convert_reference(self, reference: Element) -> str:
        kind = get_local_name(reference).removesuffix("Reference")
        # Removing the entry stops a note that refers to itself.
        element = self._referenced.pop((kind, reference.get(W + "id")), None)
        if element is None:
            return format_unread_marker(kind)
        text = self._convert_element(self._package.get_part(f"{kind}s"), element).strip()
        if kind == "comment":
            return f"[comment by {element.get(W + 'author') or 'unknown'}: {text}]"
        number = int(get_value(self._settings, f"{kind}Pr", "numStart") or 1) + len(self._notes[kind])
        default_format = "decimal" if kind == "footnote" else "lowerRoman"
        number_format = get_value(self._settings, f"{kind}Pr", "numFmt", default=default_format)
        label = f"[{kind} {format_number(number, number_format)}]"
        self._notes[kind].append(f"{label} {text}")
        return label
