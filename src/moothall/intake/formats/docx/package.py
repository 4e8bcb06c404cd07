"""Loads the XML parts of a docx archive, and reads WordprocessingML properties."""

import io
import posixpath
import zipfile
from dataclasses import dataclass
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring

from moothall.core import limits
from moothall.intake.files import NotText

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_STRICT_NAMESPACES = {
    b"http://purl.oclc.org/ooxml/wordprocessingml/main": W,
    b"http://purl.oclc.org/ooxml/officeDocument/math": M,
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": R,
}
_PART_TYPES = {"styles", "numbering", "settings", "header", "footer", "footnotes", "endnotes", "comments"}
FALSE_VALUES = ("0", "false", "off")


@dataclass(frozen=True)
class Part:
    # The last segment of the relationship's type, such as "styles".
    kind: str
    root: Element
    # URLs by relationship id.
    links: dict[str, str]


@dataclass(frozen=True)
class Package:
    main: Part
    # By relationship id.
    related: dict[str, Part]

    def get_part(self, kind: str) -> Part:
        return next((part for part in self.related.values() if part.kind == kind), Part(kind, Element(kind), {}))


def get_local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def get_value(parent: Element | None, *path: str, default: str = "") -> str:
    """Returns `w:val` of the descendant at `path`: "1" if it has none, and `default` if there is no such element."""
    for name in path:
        parent = None if parent is None else parent.find(W + name)
    return default if parent is None else parent.get(W + "val", "1")


def is_enabled(parent: Element | None, *path: str) -> bool:
    return get_value(parent, *path, default="0") not in FALSE_VALUES


class PackageLoader:
    """Checks each limit before the step whose cost it bounds."""

    def __init__(self, data: bytes, name: str) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._entries = {entry.filename.lower(): entry for entry in self._archive.infolist()}
        self._name = name
        self._byte_count = self._element_count = self._character_count = 0

    def load_package(self) -> Package:
        paths = [path for kind, path in self._load_relationships("").values() if kind == "officeDocument"]
        if not paths or not paths[0].startswith("word/"):
            raise NotText(f"{self._name} is not text that can be read. Save it as text, CSV, PDF or docx.")
        related = {
            identifier: self._load_part(kind, path)
            for identifier, (kind, path) in self._load_relationships(paths[0]).items()
            if kind in _PART_TYPES and path in self._entries
        }
        return Package(self._load_part("document", paths[0]), related)

    def _load_part(self, kind: str, path: str) -> Part:
        relationships = self._load_relationships(path).items()
        links = {identifier: target for identifier, (link_kind, target) in relationships if link_kind == "hyperlink"}
        return Part(kind, self._parse_xml(path), links)

    def _load_relationships(self, path: str) -> dict[str, tuple[str, str]]:
        """Returns the kind and target of each relationship of the part at `path`, by id."""
        directory, filename = posixpath.split(path)
        relationships_path = posixpath.join(directory, "_rels", f"{filename}.rels")
        relationships = {}
        for element in self._parse_xml(relationships_path) if relationships_path in self._entries else ():
            target = element.attrib["Target"]
            if element.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join("/", directory, unquote(target))).lstrip("/").lower()
            relationships[element.attrib["Id"]] = posixpath.basename(element.attrib["Type"]), target
        return relationships

    def _parse_xml(self, path: str) -> Element:
        entry = self._entries[path]
        self._byte_count += entry.file_size
        self._check_limit(limits.FILE_BYTES, self._byte_count, "bytes of unpacked XML")
        with self._archive.open(entry) as file:
            # With no size argument, zipfile inflates the whole stream even if file_size understates it.
            xml = file.read(entry.file_size)
        self._element_count += xml.count(b"<") - xml.count(b"</")
        self._check_limit(limits.DOCX_ELEMENTS, self._element_count, "XML elements")
        for strict, transitional in _STRICT_NAMESPACES.items():
            xml = xml.replace(b'"%b"' % strict, b'"%b"' % transitional[1:-1].encode())
        root = fromstring(xml)
        self._character_count += sum(len(element.text or "") for element in root.iter(W + "t"))
        self._check_limit(limits.MATERIAL_CHARS, self._character_count, "characters")
        return root

    def _check_limit(self, limit: int, size: int, unit: str) -> None:
        limits.at_most(limit, size, f"{unit} in {self._name}", "Give only the pages that matter.")
