"""The GitHub Action's record steps: `python -m moothall.cli.action_record restore|save`.

A failure is a warning and does not fail the job: without a stored record, the gate holds a new vote.
"""

import os
import sqlite3
import sys

import httpx2

from moothall.core.errors import BadInput, MoothallError
from moothall.models.network import is_loopback
from moothall.services import home
from moothall.services.pull_request_record import PullRequestRecord, RecordScope

_MIN_SECRET_CHARS = 32
_TIMEOUT_SECONDS = 30


def transfer_record(operation: str) -> None:
    environment = os.environ
    secret = environment["RECORD_KEY"].strip()
    if len(secret) < _MIN_SECRET_CHARS:
        raise BadInput(f"The input record-key must be a secret of at least {_MIN_SECRET_CHARS} characters.")
    workflow_path = environment["GITHUB_WORKFLOW_REF"].partition("@refs/")[0].split("/", 2)[-1]
    matrix_index = environment["JOB_INDEX"]
    scope = RecordScope(
        repository_id=environment["GITHUB_REPOSITORY_ID"],
        pull_number=int(environment["PULL_NUMBER"]),
        job=" ".join([environment["GITHUB_EVENT_NAME"], workflow_path, environment["GITHUB_JOB"], matrix_index]),
    )
    url = f"{environment['GITHUB_API_URL']}/repos/{environment['GITHUB_REPOSITORY']}"
    headers = {"Authorization": f"Bearer {environment['GITHUB_TOKEN']}", "X-GitHub-Api-Version": "2022-11-28"}
    with httpx2.Client(
        base_url=url, headers=headers, timeout=_TIMEOUT_SECONDS, trust_env=not is_loopback(url)
    ) as client:
        record = PullRequestRecord(client, scope, secret, home.data_folder() / "record.db")
        {"restore": record.restore, "save": record.save}[operation]()


def run_step(operation: str) -> None:
    if home.is_shared():
        return
    try:
        transfer_record(operation)
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        reason = f"GitHub answered HTTP {status}." + (" The job needs `pull-requests: write`." * (status == 403))
    except MoothallError as error:
        reason = str(error)
    except (httpx2.HTTPError, sqlite3.Error, OSError, ValueError) as error:
        # The runner interprets this line, so it includes no text from a response.
        reason = f"The cause was {type(error).__name__}."
    else:
        return
    voter = "this run" if operation == "restore" else "a rerun"
    print(f"::warning::Moothall could not {operation} the record, so {voter} may hold a new vote. {reason}")


if __name__ == "__main__":
    run_step(sys.argv[1])
