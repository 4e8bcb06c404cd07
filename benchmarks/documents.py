"""Measures the time and peak memory to refuse oversized documents, and to read large ordinary ones.

Usage: python benchmarks/documents.py   (Linux only)

Each generated file is read in a fresh process. The figures include interpreter start-up and the conversion subprocess:
memory is the sum of both processes' peak resident sizes. Exits with 1 if a file has the wrong outcome, or if a refusal
takes more than 5 s of CPU time or 500 MB.
"""

import io
import json
import random
import subprocess
import sys
import tempfile
import time
import zipfile
import zlib
from pathlib import Path

MAX_SECONDS, MAX_MEGABYTES = 5, 500
WORDS = ["supplier", "shall", "deliver", "the", "goods", "within", "30", "days", "of", "each", "written", "order"]
# ru_maxrss of this process would include the memory of the parent that forked it, so it reads VmHWM instead.
READER = """
import json, os, re, resource, sys
from pathlib import Path
from moothall import BadInput
from moothall.intake.documents import read_document
try:
    outcome = f"read {len(read_document(sys.argv[1])):,} characters"
except BadInput as error:
    outcome = f"refused: {error}"
kilobytes = int(re.search(r"VmHWM:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])
kilobytes += resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([outcome, sum(os.times()[:4]), kilobytes * 1024 / 1e6]))
"""


def build_docx(chunks):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "_rels/.rels",
            '<Relationships><Relationship Id="1" Type="/officeDocument" Target="word/document.xml"/></Relationships>',
        )
        with archive.open("word/document.xml", "w") as part:
            part.write(b'<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>')
            for chunk in chunks:
                part.write(chunk)
            part.write(b"</w:body></w:document>")
    return buffer.getvalue()


def understate_size(archive):
    """Sets the last entry's unpacked size to 1,000 in the central directory."""
    offset = archive.rindex(b"PK\1\2") + 24
    return archive[:offset] + (1000).to_bytes(4, "little") + archive[offset + 4 :]


def build_pdf(chunks, page_count=1, forms=()):
    """All pages share one content stream. Form XObject N is named /XN."""

    def build_stream(parts, entries=b""):
        compressor = zlib.compressobj()
        data = b"".join(map(compressor.compress, parts)) + compressor.flush()
        return b"<<%b/Filter/FlateDecode/Length %d>>stream\n%b\nendstream" % (entries, len(data), data)

    names = b"".join(b"/X%d %d 0 R" % (index, 5 + index) for index in range(len(forms)))
    kids = b" ".join(b"%d 0 R" % (5 + len(forms) + index) for index in range(page_count))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%b]>>" % (page_count, kids),
        b"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>/XObject<<%b>>>>" % names,
        build_stream(chunks),
        *(build_stream([form], b"/Subtype/Form/BBox[0 0 600 800]/Resources 3 0 R") for form in forms),
        *[b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources 3 0 R/Contents 4 0 R>>"] * page_count,
    ]
    data, xref = bytearray(b"%PDF-1.4\n"), bytearray(b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1))
    for number, body in enumerate(objects, 1):
        xref += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    return bytes(
        data + xref + b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(data))
    )


def generate_cases():
    """Yields each file's name, its data and its expected outcome."""
    generator = random.Random(0)
    lines = [" ".join(generator.choices(WORDS, k=13)).encode() for _ in range(45)]
    runs = [b'<w:r><w:rPr><w:sz w:val="22"/></w:rPr><w:t>%b </w:t></w:r>' % line for line in lines]
    docx_page = b"".join(b"<w:p>%b</w:p>" % b"".join(runs[index : index + 5]) for index in range(0, 45, 5))
    pdf_page = b"BT /F 11 Tf 15 TL 50 750 Td %b ET" % b"".join(b"(%b) '" % line for line in lines)
    tiny_run, tiny_text = b"<w:r><w:t>a</w:t></w:r>", b"BT /F 9 Tf 9 9 Td (a) Tj ET\n"
    zip_bomb = build_docx([b" " * 1_000_000] * 1000)
    attributes = b"<w:p %b/>" % b" ".join(b'a%d="xy"' % index for index in range(50))
    nested_forms = [tiny_text, *(b"/X%d Do " % index * 10 for index in range(9))]

    yield "300-pages.docx", build_docx([docx_page] * 300), "read"
    yield "300-pages.pdf", build_pdf([pdf_page], 300), "read"
    yield "long-text.docx", build_docx([docx_page] * 3000), "refused"
    yield "tiny-runs.docx", build_docx([b"<w:p>%b</w:p>" % (tiny_run * 1000)] * 2700), "refused"
    yield (
        "short-paragraphs.docx",
        build_docx([b"<w:p><w:r><w:t>%b</w:t></w:r></w:p>" % (b"a" * 25)] * 330_000),
        "refused",
    )
    yield "attributes.docx", build_docx([attributes] * 130_000), "refused"
    yield "zip-bomb.docx", zip_bomb, "refused"
    yield "false-size.docx", understate_size(zip_bomb), "refused"
    yield "long-text.pdf", build_pdf([pdf_page], 3000), "refused"
    yield "many-pages.pdf", build_pdf([tiny_text], 100_000), "refused"
    yield "one-long-page.pdf", build_pdf([pdf_page + b"\n"] * 3000), "refused"
    yield "tiny-runs.pdf", build_pdf([tiny_text * 1000] * 9000), "refused"
    yield "tiny-runs-many-pages.pdf", build_pdf([tiny_text * 3000], 3000), "refused"
    yield "deflate-bomb.pdf", build_pdf([tiny_text, *[b" " * 1_000_000] * 1000]), "refused"
    yield "repeated-stream.pdf", build_pdf([tiny_text, b"q Q " * 5_000_000], 4000), "refused"
    yield "nested-forms.pdf", build_pdf([b"/X9 Do"], forms=nested_forms), "refused"


def run_benchmark():
    failure_count = 0
    print(f"{'file':26}{'kB':>8}{'wall s':>8}{'CPU s':>7}{'MB':>6}  outcome")
    with tempfile.TemporaryDirectory() as directory:
        for name, data, expected_outcome in generate_cases():
            path = Path(directory, name)
            path.write_bytes(data)
            start = time.perf_counter()
            output = subprocess.check_output([sys.executable, "-c", READER, path])
            wall_seconds = time.perf_counter() - start
            outcome, cpu_seconds, megabytes = json.loads(output)
            is_over_budget = expected_outcome == "refused" and (cpu_seconds > MAX_SECONDS or megabytes > MAX_MEGABYTES)
            failure_count += is_over_budget or not outcome.startswith(expected_outcome)
            summary = outcome.replace(str(path), "it")[:80]
            print(f"{name:26}{len(data) // 1000:8,}{wall_seconds:8.1f}{cpu_seconds:7.1f}{megabytes:6.0f}  {summary}")
    return failure_count


if __name__ == "__main__":
    sys.exit(1 if run_benchmark() else 0)
