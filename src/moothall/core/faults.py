"""Why a seat gave no ballot, and what the user can do about it."""

from enum import StrEnum

from moothall.core.language import Language
from moothall.core.text import without_full_stop


class Cause(StrEnum):
    KEY = "key"
    LOGIN = "login"
    CREDIT = "credit"
    DAILY_QUOTA = "daily_quota"
    NOT_FOUND = "not_found"
    REJECTED = "rejected"
    SCHEMA = "schema"
    PARAMETER = "parameter"
    FORBIDDEN = "forbidden"
    REPLACED = "replaced"
    TOO_LARGE = "too_large"
    RATE_LIMIT = "rate_limit"
    SERVER = "server"
    CONNECTION = "connection"
    TIMEOUT = "timeout"
    REFUSAL = "refusal"
    CUT_OFF = "cut_off"
    UNREADABLE = "unreadable"
    BUDGET = "budget"
    DEADLINE = "deadline"
    INTERRUPTED = "interrupted"
    PROGRAM = "program"
    UNRELAYED = "unrelayed"
    ERROR = "error"


# No call to the model will do better until someone has mended it.
HOPELESS = (Cause.KEY, Cause.LOGIN, Cause.CREDIT, Cause.DAILY_QUOTA, Cause.NOT_FOUND, Cause.FORBIDDEN)
# The model answered, and its answer was no ballot.
BAD_REPLIES = (Cause.UNREADABLE, Cause.CUT_OFF, Cause.REFUSAL)


class Fault(Exception):
    """A call that gave no reply. A model raises it to say why; `detail` is the provider's own reason."""

    def __init__(
        self, cause: Cause, detail: str = "", *, retry_after: float | None = None, may_be_billed: bool = False
    ) -> None:
        super().__init__(cause, detail)
        self.cause = cause
        self.detail = detail
        self.retry_after = retry_after
        # Whether the provider may have done the work, as when a connection drops before the reply.
        self.may_be_billed = may_be_billed


# What happened and what to do, in English and then in Chinese.
_WORDS = {
    Cause.KEY: ("the key was refused", "Check the key.", "密钥被拒绝", "请检查密钥。"),
    Cause.LOGIN: ("it is not logged in", "Run that program once, and log in.", "尚未登录", "请先运行该程序并登录。"),
    Cause.CREDIT: ("out of credit", "Add credit to the account.", "额度不足", "请为账户充值。"),
    Cause.DAILY_QUOTA: (
        "the daily quota is used up",
        "Resume when it resets.",
        "当日配额已用完",
        "请在配额重置后续审。",
    ),
    Cause.NOT_FOUND: (
        "no such model",
        "Check its id: it may be retired.",
        "找不到该模型",
        "请核对模型名，它可能已下线。",
    ),
    Cause.REJECTED: ("the request was rejected", "Try `moothall doctor`.", "请求被拒绝", "请运行 `moothall doctor`。"),
    Cause.SCHEMA: ("it takes no form of ballot", "Seat another model.", "不支持任何选票格式", "请换一个模型。"),
    Cause.PARAMETER: ("it refuses a parameter", "Seat another model.", "不接受请求中的某个参数", "请换一个模型。"),
    Cause.FORBIDDEN: ("the provider denied access", "", "服务方拒绝访问", ""),
    Cause.REPLACED: ("it was replaced on resuming", "", "续审时已被替换", ""),
    Cause.TOO_LARGE: (
        "the prompt does not fit its context",
        "Give less evidence, or the model a larger context.",
        "提示超出了它的上下文长度",
        "请减少证据，或加大模型的上下文。",
    ),
    Cause.RATE_LIMIT: ("rate limited", "Try again later.", "请求被限流", "请稍后再试。"),
    Cause.SERVER: ("the provider failed", "Try again later.", "服务端出错", "请稍后再试。"),
    Cause.CONNECTION: ("the connection failed", "Check the address and the network.", "连接失败", "请检查地址和网络。"),
    Cause.TIMEOUT: ("no answer in time", "Raise --timeout.", "未能按时作答", "请调大 --timeout。"),
    Cause.REFUSAL: ("it refused to answer", "Seat another model.", "模型拒绝回答", "请换一个模型。"),
    Cause.CUT_OFF: ("its answer was cut off twice", "Seat another model.", "回答两次被截断", "请换一个模型。"),
    Cause.UNREADABLE: ("no valid ballot in two tries", "Seat another model.", "两次都未给出有效选票", "请换一个模型。"),
    Cause.BUDGET: ("the cost cap was reached", "Raise --max-cost.", "已达费用上限", "请调大 --max-cost。"),
    Cause.DEADLINE: ("the deadline passed", "Raise --deadline.", "已过截止时间", "请调大 --deadline。"),
    Cause.INTERRUPTED: ("interrupted", "", "已被中断", ""),
    Cause.PROGRAM: ("its program failed", "Check that it is up to date.", "程序运行失败", "请确认它是最新版本。"),
    Cause.UNRELAYED: ("the host had no answer for it", "", "宿主未能提供回答", ""),
    Cause.ERROR: ("the model raised an error", "", "模型抛出错误", ""),
}


def explain(cause: Cause, detail: str, language: Language) -> str:
    what, fix, what_zh, fix_zh = _WORDS[cause]
    detail = without_full_stop(detail)
    if not detail:
        return language.say(f"{what}. {fix}", f"{what_zh}。{fix_zh}").strip()
    return language.say(f"{what} ({detail}). {fix}", f"{what_zh}（{detail}）。{fix_zh}").strip()
