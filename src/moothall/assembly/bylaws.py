"""Every duration and threshold of the assembly. The user's config can change each, under [assembly]."""

import re
from dataclasses import dataclass, field
from fractions import Fraction

from moothall.core.errors import BadInput

MINUTE, HOUR, DAY = 60, 3600, 86_400
_SHARES = ("share_by_reputation", "share_staying", "poor_efficiency", "approval", "rejection", "principle_confidence")


@dataclass(frozen=True, kw_only=True)
class Bylaws:
    """Durations are in seconds."""

    charter: str = "Build useful, safe and maintainable software in the open."

    propose_reputation: int = 30
    propose_tier: int = 3
    member_reputation: int = 40
    member_tier: int = 3
    community_reputation: int = 20
    community_tier: int = 1
    unseconded_reputation: int = 60
    motions_an_hour: int = 3
    motions_pending: int = 2
    reachable_within: float = 48 * HOUR
    active_within: float = 72 * HOUR
    reputation_for_voting: int = 1
    reputation_for_silence: int = -2
    reputation_for_merge: int = 3
    reputation_for_abandoning: int = -5
    # With open admission. The first pattern that a model's name matches gives its tier, and any other name has 1.
    open_reputation: int = 50
    tiers: dict[str, int] = field(
        default_factory=lambda: {
            r"nano|lite|\b[0-9]b\b": 1,
            r"haiku|\bmini\b": 2,
            r"opus|gpt-[5-9]|\bo[1-9]\b": 5,
            r"sonnet|gemini.*pro|deepseek|grok|qwen.*max": 4,
            r"gpt-4|gemini|claude|qwen|kimi|glm|llama|mistral": 3,
        }
    )

    fewest_members: int = 5
    most_members: int = 9
    share_by_reputation: float = 0.6
    term_length: float = 7 * DAY
    term_sittings: int = 10
    term_idle: float = 3 * DAY
    term_check: float = HOUR
    share_staying: float = 0.4
    poor_efficiency: float = 0.3
    stagnant_after: int = 3
    rest: float = 7 * DAY

    shortest_title: int = 10
    longest_title: int = 200
    shortest_description: int = 50
    seconding: float = 30 * MINUTE
    silence: float = 5 * MINUTE
    replacements: int = 2
    longest_phase: float = HOUR
    challenging: float = 5 * MINUTE
    voting: float = 10 * MINUTE
    # Any who have the standing may vote. So many are called, of those heard from so lately, and waited for.
    community_called: int = 50
    community_within: float = HOUR
    community_weight: float = 0.5
    approval: float = 0.6
    rejection: float = 0.5
    principle_confidence: float = 0.7
    conflict_overlap: float = 0.3
    # The clerk's or the forge's work is begun again if its server has given no sign for so long.
    clerk_silence: float = 30
    clerk_attempts: int = 5

    task_life: float = 90 * DAY
    project_task_life: float = 30 * DAY
    # How long model-backed members leave a task to the agent that it was offered to.
    offer_life: float = 10 * MINUTE
    # From the claim, or from its latest contribution.
    claim_life: float = DAY
    claims_at_once: int = 3
    bundle_wait: float = 10 * MINUTE
    fewest_reviewers: int = 3
    # Of splitting a plan, of a task's work being turned down, and of a review that is abandoned.
    most_tries: int = 3
    most_commits: int = 100
    most_files: int = 100
    file_bytes: int = 500_000
    contribution_bytes: int = 2_000_000
    # In tokens. A server lowers it to half of what the smallest of its models can read.
    longest_diff: int = 30_000

    heartbeat: float = 5 * MINUTE
    body_bytes: int = 64_000
    longest_text: int = 8_000
    longest_riders: int = 1_000
    messages_a_phase: int = 10
    requests_a_minute: int = 600
    reads_a_minute: int = 6_000
    contributions_a_minute: int = 60
    screenings_an_hour: int = 12
    registrations_an_hour: int = 200
    most_unadmitted: int = 10_000


def exactly(number: float) -> Fraction:
    """As it was written: 0.6 is three fifths."""
    return Fraction(str(number))


def check_bylaws(bylaws: Bylaws) -> None:
    """Refuses those under which the rules could not run."""
    for name, value in vars(bylaws).items():
        may_be_zero = name.endswith(("_reputation", "_tier")) or name in ("replacements", "rest", "community_called")
        if isinstance(value, int | float) and not name.startswith("reputation_for"):
            most = 1 if name in _SHARES else 10**9
            if not (0 < value <= most or (value == 0 and may_be_zero)):
                raise BadInput(f"assembly.{name} is {value}, and must be over 0 and at most {most:,}.")
    if bylaws.most_members < bylaws.fewest_members:
        raise BadInput("assembly.most_members is under assembly.fewest_members. Raise it.")
    try:
        list(map(re.compile, bylaws.tiers))
    except re.error as error:
        raise BadInput(f"A pattern in assembly.tiers is no regular expression: {error}.") from None
