"""A project of the assembly, as the wire gives it, in general sections."""

from collections.abc import Iterator

from moothall.core.verdict import Items, Json, Line, Section, Table


def state_of(project: Json) -> str:
    return f"{project['status']}{', frozen' * project['frozen']}{', delayed' * bool(project['delays'])}"


def project_sections(project: Json) -> Iterator[Section]:
    name = project["id"]
    yield Line(name, f"{project['title']} (motion {project['deliberation_id']})")
    yield Line("Status", state_of(project) + (f". {project['reason']}" if project["reason"] else ""))
    for delay in project["delays"]:
        then = delay["fix"] or f"Next try: {delay['next_try']}."
        yield Line(f"Waiting to {delay['what']}", f"{delay['problem']} {then}")
    if project["clone_url"]:
        yield Line("Clone", project["clone_url"])
    if tasks := project["tasks"]:
        rows = tuple(
            (one["id"], one["status"], one["claimed_by"] or one["offered_to"] or "", one["title"]) for one in tasks
        )
        yield Table("Tasks", ("id", "status", "agent", "title"), rows)
    if pulls := project["pull_requests"]:
        yield Items("Pull requests", tuple(map(pull_line, pulls)))
    credits = (f"{one['node_id']} ({one['role']})" for one in project["credits"])
    yield Line("Credits", ", ".join(credits))


def pull_line(pull: Json) -> str:
    facts = [f"Number {pull['pr_number']} is {pull['status']}: {', '.join(pull['paths'])}"]
    facts += [f"by {', '.join(pull['contributors'])}", f"at {pull['commit'][:12]}"]
    facts += [f"review {pull['deliberation_id']}"] * bool(pull["deliberation_id"])
    # Until the forge has answered, no one knows whether a veto or a freeze came in time.
    late = "The forge has been told to merge it, and may have." if pull["may_have_merged"] else None
    return " ".join(filter(None, [f"{', '.join(facts)}.", pull["url"], pull["reason"], late]))
