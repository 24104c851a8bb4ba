"""The request bodies that GitHub accepts, with its limits, and its error replies."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

BodyText = Annotated[str, Field(max_length=65_536)]
TitleText = Annotated[str, Field(pattern=r"\S", max_length=256)]
LabelName = Annotated[str, Field(pattern=r"\S", max_length=50)]
AnyConclusion = Literal[
    "action_required", "cancelled", "failure", "neutral", "success", "skipped", "timed_out"
]


class ErrorReply(Exception):
    """Raised to answer a request with an error in GitHub's shape."""

    def __init__(self, status: int, message: str, *details: str) -> None:
        super().__init__(message, *details)
        self.status = status
        self.headers: dict[str, str] = {}
        self.reply: dict[str, object] = {
            "message": message,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(status),
        }
        if details:
            self.reply["errors"] = [{"code": "custom", "message": detail} for detail in details]


def invalid(*details: str) -> ErrorReply:
    return ErrorReply(422, "Validation Failed", *details)


def not_found() -> ErrorReply:
    return ErrorReply(404, "Not Found")


class Form(BaseModel):
    """A request body, with only the fields that the bot sends. Any other is refused, unlike on GitHub."""

    model_config = ConfigDict(extra="forbid", strict=True)


class HookConfig(Form):
    url: str


class NewToken(Form):
    repositories: list[str] = []
    repository_ids: list[int] = []
    permissions: dict[str, Literal["read", "write"]] = {}


class NewCommit(Form):
    message: str
    tree: str
    parents: list[str] = []


class CommentText(Form):
    body: Annotated[BodyText, Field(pattern=r"\S")]


class NewReaction(Form):
    content: Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]


class NewPull(Form):
    title: TitleText
    head: str
    base: str
    body: BodyText | None = None
    draft: bool = False


class NewIssue(Form):
    title: TitleText
    body: BodyText | None = None


class IssueEdit(Form):
    state: Literal["closed"]


class PullEdit(Form):
    state: Literal["closed"] | None = None
    body: BodyText | None = None


class NewReviewComment(CommentText):
    path: str
    line: int
    side: Literal["RIGHT"] = "RIGHT"


class NewReview(Form):
    commit_id: str | None = None
    body: BodyText | None = None
    event: Literal["APPROVE", "REQUEST_CHANGES", "COMMENT"]  # Pending reviews are not faked.
    comments: list[NewReviewComment] = []


class NewAnnotation(Form):
    path: str
    start_line: int
    end_line: int
    annotation_level: Literal["notice", "warning", "failure"]
    message: str = Field(min_length=1, max_length=65_536)


class CheckOutput(Form):
    title: str
    summary: str = Field(max_length=65_535)
    annotations: list[NewAnnotation] = Field([], max_length=50)


class NewButton(Form):
    label: str = Field(max_length=20)
    identifier: str = Field(max_length=20)
    description: str = Field(max_length=40)


class NewCheck(Form):
    name: str
    head_sha: str
    details_url: str | None = None
    external_id: str | None = None
    status: Literal["queued", "in_progress", "completed"] | None = None
    conclusion: AnyConclusion | None = None
    output: CheckOutput | None = None
    actions: list[NewButton] | None = Field(None, max_length=3)


class NewStatus(Form):
    state: Literal["error", "failure", "pending", "success"]
    context: str = "default"
    description: str | None = Field(None, max_length=140)


class MergeOptions(Form):
    sha: str | None = None
    merge_method: Literal["merge", "squash", "rebase"] = "merge"


class NewReviewRequest(Form):
    reviewers: list[str] = []
    team_reviewers: list[str] = []


class NewLabel(Form):
    name: LabelName
    color: str = Field(default="ededed", pattern=r"^[0-9a-fA-F]{6}$")
    description: str = Field(default="", max_length=100)


class NewLabels(Form):
    labels: list[LabelName] = Field(min_length=1)
