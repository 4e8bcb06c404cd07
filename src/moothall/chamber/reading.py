"""Finds the final ballot in a reply. A ballot is never inferred from prose."""

import json
import re
from collections.abc import Mapping

from pydantic import ValidationError

from moothall.chamber.ballots import Ballot
from moothall.chamber.quotations import is_quotation, normalize_text
from moothall.chamber.reasoning_markup import JsonObject, extract_answer_objects
from moothall.core import limits
from moothall.core.text import fold, is_placeholder, match
from moothall.core.verdict import Json

# A `choice` field, in any quoting or in none.
_CHOICE_FIELD = re.compile(r"""(?:["']choice["']|\{\s*choice)\s*:""", re.IGNORECASE)
# Each distinct ballot costs a search of the prompt.
_MAX_BALLOTS = 32


class Unreadable(Exception):
    """Says what was wrong, in words that go back to the model."""


def read_ballot[B: Ballot](
    text: str, reasoning: str, form: type[B], schema: Json, aliases: Mapping[str, str], prompt: str = ""
) -> B:
    """Returns the model's own final ballot: neither a draft in its reasoning nor a quotation from `prompt`.

    `aliases` maps other exact names of a choice, such as an option's whole text, to its label.
    """
    if len(text) > limits.REPLY_CHARS:
        raise Unreadable("it was far too long")
    properties: Json = schema["properties"]
    # Some servers leave the whole answer in the reasoning.
    is_reasoning = not text.strip()
    answer = reasoning[-limits.REPLY_CHARS :] if is_reasoning else text
    objects = extract_answer_objects(answer, prompt, is_reasoning=is_reasoning)
    candidates = [candidate for candidate in objects if candidate.fields.keys() & properties.keys()]
    if not candidates:
        raise Unreadable("it was empty" if is_reasoning else "it held no JSON object with the fields asked for")
    own, quoted = _partition_quotations(answer, candidates, properties, prompt)
    if not own:
        raise Unreadable("it only repeated a JSON object from the material. Give your own answer, in your own words")
    _reject_second_choice(answer, own, quoted)
    ballots = [ballot.fields for ballot in own]

    enums = {name: values for name, field in properties.items() if (values := _get_enum(field))}
    if "choice" in enums and len({fold(str(fields["choice"])) for fields in ballots if "choice" in fields}) > 1:
        raise Unreadable("it held two ballots with different choices")
    fields = ballots[-1]
    for name, values in enums.items():
        given = fields.get(name)
        if given is None:
            continue
        spelled = json.dumps(given) if isinstance(given, bool) else str(given)
        forms = (spelled, aliases.get(fold(spelled), ""), spelled.strip("[] "))
        fields[name] = next(filter(None, (match(form, values) for form in forms)), None)
        if fields[name] is None and not ("anyOf" in properties[name] and is_placeholder(spelled)):
            raise Unreadable(f"{name} was {spelled[:60]!r}, and must be exactly one of {values!r}")
    try:
        return form.model_validate(fields)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()]
        raise Unreadable("; ".join(problems[:4])) from None


def _get_enum(field: Json) -> list[str]:
    return list(field.get("anyOf", [field])[0].get("enum", ()))


def _partition_quotations(
    answer: str, candidates: list[JsonObject], properties: Json, prompt: str
) -> tuple[list[JsonObject], list[JsonObject]]:
    """Returns the candidates that the model wrote, and those that it copied from `prompt`."""
    fields_by_source = {answer[candidate.start : candidate.end]: candidate.fields for candidate in candidates}
    if len(fields_by_source) > _MAX_BALLOTS:
        raise Unreadable(f"it held more than {_MAX_BALLOTS} ballots")
    normalized_prompt = normalize_text(prompt)
    quotations = {
        source
        for source, fields in fields_by_source.items()
        if is_quotation(source, {name: fields[name] for name in properties if name in fields}, normalized_prompt)
    }
    own: list[JsonObject] = []
    quoted: list[JsonObject] = []
    for candidate in candidates:
        (quoted if answer[candidate.start : candidate.end] in quotations else own).append(candidate)
    return own, quoted


def _reject_second_choice(answer: str, own: list[JsonObject], quoted: list[JsonObject]) -> None:
    """A ballot is only a draft if another choice follows it in a form that cannot be parsed."""
    if any(ballot.has_conflicting_choices for ballot in own):
        raise Unreadable("it gave two different choices")
    ballot_end = max((ballot.end for ballot in own if "choice" in ballot.fields), default=len(answer))
    later = [quotation for quotation in quoted if quotation.start >= ballot_end]
    starts = [ballot_end, *(quotation.end for quotation in later)]
    ends = [*(quotation.start for quotation in later), len(answer)]
    if any(_CHOICE_FIELD.search(answer, start, end) for start, end in zip(starts, ends, strict=True)):
        raise Unreadable("it gave a second choice after the ballot")
