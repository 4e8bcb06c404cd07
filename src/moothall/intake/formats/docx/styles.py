"""Resolves a run's formatting from the document defaults, its styles and its direct properties."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

from moothall.intake.formats.docx.package import FALSE_VALUES, W, get_local_name, get_value

# Where both a paragraph style and a character style enable one of these, the two cancel out.
_TOGGLE_PROPERTIES = ("strike", "vanish")
# In half-points. A smaller offset is an alignment correction.
_SCRIPT_OFFSET = 6
_MEANINGFUL_PROPERTIES = ("strike", "dstrike", "vanish", "vertAlign")


@dataclass(frozen=True)
class RunFormat:
    tags: tuple[str, ...]
    font: str
    is_hidden: bool
    is_white: bool


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get(W + "styleId", ""): style for style in root.iter(W + "style")}
        self._defaults = _read_properties(root.find(f"{W}docDefaults/{W}rPrDefault/{W}rPr"))
        defaults = (
            style_id
            for style_id, style in self._styles.items()
            if style.get(W + "type") == "paragraph" and style.get(W + "default", "0") not in FALSE_VALUES
        )
        self._default_style_id = next(defaults, "")
        self._property_cache: dict[str, dict[str, str]] = {}

    def get_paragraph_style_id(self, paragraph: Element) -> str:
        return get_value(paragraph, "pPr", "pStyle", default=self._default_style_id)

    def get_chain(self, style_id: str) -> list[Element]:
        """Returns the style, followed by those that it is based on."""
        chain: dict[str, Element] = {}
        while style_id in self._styles and style_id not in chain:
            chain[style_id] = self._styles[style_id]
            style_id = get_value(chain[style_id], "basedOn")
        return list(chain.values())

    def get_paragraph_value(self, paragraph: Element, *path: str) -> str:
        sources = [paragraph, *self.get_chain(self.get_paragraph_style_id(paragraph))]
        return next(filter(None, (get_value(source, "pPr", *path) for source in sources)), "")

    def has_table_text_format(self, table: Element) -> bool:
        """Whether the table's style strikes out, hides, raises or lowers the text of some cells."""
        return any(
            element.get(W + "val") not in (*FALSE_VALUES, "baseline")
            for style in self.get_chain(get_value(table, "tblPr", "tblStyle"))
            for name in _MEANINGFUL_PROPERTIES
            for element in style.iter(W + name)
        )

    def has_table_shading(self, table: Element) -> bool:
        sources = [table, *self.get_chain(get_value(table, "tblPr", "tblStyle"))]
        return any(source.find(f".//{W}shd") is not None for source in sources)

    def resolve_format(self, run_properties: Element | None, paragraph_style_id: str) -> RunFormat:
        direct = _read_properties(run_properties)
        from_paragraph = self._get_style_properties(paragraph_style_id)
        from_character = self._get_style_properties(direct.get("rStyle", ""))
        properties = self._defaults | from_paragraph | from_character
        for name in _TOGGLE_PROPERTIES:
            if name in from_character:
                properties[name] = str(int(_is_set(from_paragraph, name) != _is_set(from_character, name)))
        properties |= direct

        tags = ["s"] if _is_set(properties, "strike") or _is_set(properties, "dstrike") else []
        position = properties.get("position", "0")
        offset = float(position.removesuffix("pt")) * (2 if position.endswith("pt") else 1)
        if properties.get("vertAlign") == "superscript" or offset >= _SCRIPT_OFFSET:
            tags.append("sup")
        elif properties.get("vertAlign") == "subscript" or offset <= -_SCRIPT_OFFSET:
            tags.append("sub")
        has_background = properties.get("highlight", "none") != "none" or "shd" in properties
        is_white = properties.get("color", "").upper() == "FFFFFF" and not has_background
        return RunFormat(tuple(tags), properties.get("rFonts", ""), _is_set(properties, "vanish"), is_white)

    def _get_style_properties(self, style_id: str) -> dict[str, str]:
        if style_id not in self._property_cache:
            layers = [_read_properties(style.find(W + "rPr")) for style in reversed(self.get_chain(style_id))]
            self._property_cache[style_id] = {name: value for layer in layers for name, value in layer.items()}
        return self._property_cache[style_id]


def _is_set(properties: dict[str, str], name: str) -> bool:
    return properties.get(name, "0") not in FALSE_VALUES


def _read_properties(run_properties: Element | None) -> dict[str, str]:
    properties = {}
    for element in () if run_properties is None else run_properties:
        if element.tag != W + "rFonts":
            properties[get_local_name(element)] = element.get(W + "val", "1")
        elif font := element.get(W + "asciiTheme") or element.get(W + "ascii"):
            properties["rFonts"] = font
    return properties
