"""A motion of the assembly, as the wire gives it, in general sections."""

from collections.abc import Iterator

from moothall.core.text import number
from moothall.core.verdict import Items, Json, Line, Section, Table
from moothall.render.facts import value_text
from moothall.render.projects import pull_line, state_of


def motion_sections(motion: Json, *, trail: bool) -> Iterator[Section]:
    name, score = motion["deliberation_id"], motion["quality_score"]
    yield Line(f"Motion {name}", f"{motion['title']} ({motion['proposal_type']}, by {motion['proposer']})")
    if motion["verdict"]:
        scores = ", ".join(f"{stance} {number(weight)}" for stance, weight in motion["scores"].items())
        yield Line("VERDICT", f"{motion['verdict']} ({scores}), with confidence {number(score)}")
    else:
        yield Line("Status", motion["status"] + (f", until {motion['deadline']}" if motion["deadline"] else ""))
    task, principle, project = motion["task"], motion["principle"], motion["project"]
    agent = task and (task["claimed_by"] or task["offered_to"])
    lines = {
        "Vetoed": motion["vetoed"],
        "Held": motion["held"] and f"{motion['held']} `moothall assembly release {name}` carries it out.",
        "Consensus": motion["consensus"],
        "To the devil's advocate": motion["answer_to_advocate"],
        "Task": task and f"{task['id']}, {task['status']} until {task['expires_at'][:10]}, for {agent or 'anyone'}",
        "Principle": principle and f"{principle['code']}, {principle['status']} ({principle['category']})",
        "Project": project and f"{project['id']}, {state_of(project)}",
        "Pull request": motion["pull_request"] and pull_line(motion["pull_request"]),
    }
    yield from (Line(title, text) for title, text in lines.items() if text)
    for title, items in (("Amendments", motion["amendments"]), ("Conditions", motion["conditions"])):
        if items:
            yield Items(title, tuple(map(value_text, items)))
    if motion["votes"]:
        rows = tuple(
            (
                agent + " (community)" * (not one["member"]),
                one["vote"] + " (inferred)" * one["inferred"],
                number(one["confidence"]),
                one["reasoning"],
            )
            for agent, one in motion["votes"].items()
        )
        yield Table("Votes", ("agent", "vote", "sure", "why"), rows)
    if trail:
        yield Line("Description", motion["description"])
        yield Line(
            "Members",
            f"{', '.join(motion['council_members'])}; devil's advocate: {motion['devils_advocate'] or 'none yet'}",
        )
        said = (
            f"{one['at'][11:19]} {one['node_id'] or 'hall'} {one['dialog_type']}: {value_text(one['content'])}"
            for one in motion["trail"]
        )
        yield Items("Trail, in UTC", tuple(said))
