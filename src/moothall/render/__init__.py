"""A verdict out: as text, Markdown, HTML or a decision record. Nothing here knows one procedure from another."""
