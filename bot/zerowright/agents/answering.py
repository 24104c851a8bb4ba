"""Gets a valid answer out of a program: says how to give it, checks it, and asks again."""

import json
import re
from collections.abc import Callable

from pydantic import ValidationError

from zerowright.agents.base import CORRECTIONS, A, Assignment
from zerowright.core.agent_events import diagnostic
from zerowright.core.errors import AgentFault

MAX_ANSWER_BYTES = 1_000_000
MAX_PROBLEMS_SHOWN = 10
MAX_STARTS_TRIED = 2_000

ON_LAST_LINE = "The last line of your standard output must be your answer: one JSON object, on one line"
IN_FINAL_MESSAGE = (
    "You work alone, and nobody replies to your messages. "
    "Your final message must end with your answer: one JSON object"
)

_HOW_TO_ANSWER = """

## How to answer
Role: {role}. Node: {node}.
{where}, with this schema.

{schema}
"""

_CORRECTION = """
You did this job already, and the files are as you left them, but your answer was not valid: {problem}.
Answer again.
"""


def until_valid(assignment: Assignment[A], program: str, where: str, attempt: Callable[[str], str]) -> A:
    """`attempt` runs the program on a prompt, and gives the JSON that it answered with, if any."""
    schema = json.dumps(assignment.answer.model_json_schema())
    how = _HOW_TO_ANSWER.format(role=assignment.role, node=assignment.node, where=where, schema=schema)
    correction = ""
    for _ in range(1 + CORRECTIONS):
        prompt = assignment.prompt + how + correction
        assignment.log.prompt(prompt)
        if answer := attempt(prompt):
            try:
                return assignment.answer.model_validate_json(answer)
            except ValidationError as error:
                problem = _explain(error)
        else:
            problem = f"it did not end with a JSON object of at most {MAX_ANSWER_BYTES // 1_000_000} MB"
        assignment.log.report(diagnostic(f"not a valid answer: {problem}\n{answer}".strip()))
        correction = _CORRECTION.format(problem=problem)
    raise AgentFault(
        "malformed", f"`{program}` gave no valid answer after {CORRECTIONS} corrections: {problem}. {where}."
    )


def last_object(message: str) -> str:
    """The JSON object that a message closes with, fenced or not. An earlier one may be a mere quotation."""
    text = message[-MAX_ANSWER_BYTES:].encode(errors="replace").decode()
    end = text.rfind("}") + 1
    starts = [match.start() for match in re.finditer(r'\{\s*["}]', text)]
    for start in reversed(starts[-MAX_STARTS_TRIED:]):
        try:
            if json.JSONDecoder().raw_decode(text, start)[1] == end:
                return text[start:end]
        except ValueError:
            continue
        except RecursionError:
            break
    return ""


def _explain(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'the answer'}: {problem['msg']}"
        for problem in error.errors()[:MAX_PROBLEMS_SHOWN]
    )
