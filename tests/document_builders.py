"""Builds small PDF and docx files from their native markup."""

import io
import zipfile

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, NameObject, read_object

_SCHEMAS = "http://schemas.openxmlformats.org"
_NAMESPACES = (
    f'xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main" xmlns:m="{_SCHEMAS}/officeDocument/2006/math" '
    f'xmlns:r="{_SCHEMAS}/officeDocument/2006/relationships" xmlns:mc="{_SCHEMAS}/markup-compatibility/2006" '
    f'xmlns:a="{_SCHEMAS}/drawingml/2006/main" xmlns:c="{_SCHEMAS}/drawingml/2006/chart"'
)
_FONTS = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/S<</Type/Font/Subtype/Type1/BaseFont/Symbol>>>>>>"


def build_docx(body, **parts):
    """Each key of `parts` is a part's type and its relationship id, such as `styles`."""

    def format_relationships(kinds, directory):
        entries = (f'<Relationship Id="{kind}" Type="/{kind}" Target="{directory}{kind}.xml"/>' for kind in kinds)
        return f"<Relationships>{''.join(entries)}</Relationships>"

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", format_relationships(["officeDocument"], "word/"))
        archive.writestr("word/_rels/officeDocument.xml.rels", format_relationships(parts, ""))
        for kind, xml in {"officeDocument": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{kind}.xml", f"<w:{kind} {_NAMESPACES}>{xml}</w:{kind}>")
    return buffer.getvalue()


def build_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def build_paragraph(content, properties=""):
    """`content` is XML or plain text."""
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if content.startswith('<') else build_run(content)}</w:p>"


def draw_text(text, x=50, y=700, size=12, font="F", rotation="1 0 0 1"):
    return f"BT /{font} {size} Tf {rotation} {x} {y} Tm ({text}) Tj ET\n"


def build_pdf(*pages, annotations=(), password=None):
    """Each of `pages` is a content stream. `annotations` are dictionary entries, for the first page."""

    def parse_object(source):
        return read_object(io.BytesIO(source.encode()), writer)

    writer = PdfWriter()
    for content in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = parse_object(_FONTS)
        stream = DecodedStreamObject()
        stream.set_data(content.encode())
        page.replace_contents(stream)
    for entries in annotations:
        writer.add_annotation(0, parse_object(f"<</Type/Annot{entries}>>"))
    if any("/Widget" in entries for entries in annotations):
        form = writer.root_object[NameObject("/AcroForm")] = parse_object("<</DA(/Helv 12 Tf)>>")
        form[NameObject("/Fields")] = writer.pages[0]["/Annots"]
    if password:
        writer.encrypt(password)
    buffer = io.BytesIO()
    writer.write(buffer)
    return buffer.getvalue()
