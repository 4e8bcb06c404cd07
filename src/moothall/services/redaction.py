"""The one step that removes secrets from user input before it is stored or sent to a model."""

from dataclasses import replace

from moothall.core.language import Language
from moothall.core.question import Evidence, Option, Question
from moothall.core.verdict import Json
from moothall.intake.redaction import redact_secrets
from moothall.models.keys import Keys


class Redactor:
    """Redacts the texts of one decision, and collects the names for its notices."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._has_user_key = False
        self._paths: list[str] = []

    def redact_text(self, text: str, name: str) -> str:
        without_user_keys = self._keys.hide(text)
        self._has_user_key |= without_user_keys != text
        redaction = redact_secrets(without_user_keys, name)
        self._paths += redaction.paths
        return redaction.text

    def redact_question(self, question: Question) -> Question:
        options: list[Option] = []
        for index, option in enumerate(question.options, start=1):
            # A short option is its own label, so a label can be a secret too.
            label = self.redact_text(option.label, f"option {index}")
            if any(label == earlier.label for earlier in options):
                label = f"{label} ({index})"
            text = self.redact_text(option.text, option.source or f"option {label}")
            options.append(replace(option, label=label, text=text))
        evidence = tuple(map(self._redact_evidence, question.evidence))
        return Question(self.redact_text(question.text, "the question"), tuple(options), evidence)

    def _redact_evidence(self, part: Evidence) -> Evidence:
        name = self.redact_text(part.name, "the name of some evidence")
        return Evidence(name, self.redact_text(part.text, name))

    def redact_setup(self, setup: Json) -> Json:
        """Criteria are the only free text in a setup."""
        if not (criteria := setup.get("criteria")):
            return setup
        return setup | {"criteria": [self.redact_text(criterion, "the criteria") for criterion in criteria]}

    def get_notices(self, language: Language) -> list[str]:
        notices = []
        if self._has_user_key:
            notices.append(
                language.say(
                    "One of your keys was in the material, and was replaced by the name of its variable.",
                    "材料中含有你的密钥，已替换为对应的变量名。",
                )
            )
        if self._paths:
            heading = language.say("Secrets were withheld from the models, in: ", "以下位置的机密内容未发给模型：")
            notices.append(heading + language.some(list(dict.fromkeys(self._paths))))
        return notices
