"""The stated limits. Input past one is refused before any model is loaded or paid."""

from moothall.core.errors import BadInput

QUESTION_CHARS = 20_000
OPTIONS = 26
LABEL_CHARS = 40
CRITERIA = 12
MODELS = 32
SEATS = 18
EVIDENCE_PARTS = 2_000
# Evidence and options together: about two million tokens, more than any model reads.
MATERIAL_CHARS = 8_000_000
FILE_BYTES = 64_000_000
PDF_PAGES = 5_000
DOCX_ELEMENTS = 1_000_000
# Address space and CPU time of the subprocess that converts one PDF or docx to text.
DOCUMENT_MEMORY_BYTES = 400_000_000
DOCUMENT_LOAD_SECONDS = 4
DOCUMENT_CONVERSION_SECONDS = 120
# A question over HTTP, with all its files.
REQUEST_BYTES = 100_000_000
# A config, a seat map or the input of a tally.
DATA_FILE_BYTES = 1_000_000
RUBRIC_CHARS = 100_000
TOPIC_CHARS = 100
VOTE_ROWS = 200_000
# Unpacked. A workbook's text is held in memory, which that of other tables is not.
WORKBOOK_BYTES = 1_000_000_000
CALLS_AT_ONCE = 1_000
REPLY_CHARS = 200_000
# Of a question, for the search on the pages.
SEARCHED_CHARS = 400
# In one server.
DECISIONS_AT_ONCE = 32


def at_most(limit: int, size: int, what: str, advice: str) -> None:
    if size > limit:
        raise BadInput(f"Too many {what}: {size:,}, and the limit is {limit:,}. {advice}")
