"""A loopback stand-in for GitHub's issue comments. Each request must fit GitHub's OpenAPI description."""

from itertools import count

from github import GitHub, Handler

MAX_BODY_CHARS = 65_536


class CommentHandler(Handler):
    do_DELETE = Handler.serve


class CommentServer(GitHub):
    def __init__(self, directory):
        super().__init__(directory)
        self.RequestHandlerClass = CommentHandler
        self.comments, self._ids = [], count(1)

    def add_comment(self, body, login="github-actions[bot]", pull_number=7):
        comment = {"id": next(self._ids), "body": body, "user": login and {"login": login}, "pull_number": pull_number}
        self.comments.append(comment)
        return comment

    def answer(self, operation, parts, query, body):
        if body and len(body["body"]) > MAX_BODY_CHARS:
            return 422, {"message": "Validation Failed"}
        if operation == "issues/create-comment":
            return 201, self.add_comment(body["body"], pull_number=int(parts[4]))
        if operation == "issues/list-comments":
            page_size = min(int(query.get("per_page", 30)), 100)
            comments = [comment for comment in self.comments if comment["pull_number"] == int(parts[4])]
            return 200, comments[(int(query.get("page", 1)) - 1) * page_size :][:page_size]
        (comment,) = (comment for comment in self.comments if comment["id"] == int(parts[5]))
        if operation == "issues/delete-comment":
            self.comments.remove(comment)
            return 204, b""
        assert operation == "issues/update-comment"
        comment.update(body)
        return 200, comment
