"""The CLIs, by the names that `harness` takes."""

from zerowright.agents.clis.claude import CLAUDE
from zerowright.agents.clis.codex import CODEX
from zerowright.agents.clis.copilot import COPILOT
from zerowright.agents.clis.gemini import GEMINI
from zerowright.agents.clis.oh_my_pi import OH_MY_PI
from zerowright.agents.clis.opencode import OPENCODE
from zerowright.agents.clis.pi import PI

CLIS = {
    "claude": CLAUDE,
    "codex": CODEX,
    "gemini": GEMINI,
    "opencode": OPENCODE,
    "pi": PI,
    "copilot": COPILOT,
    "oh-my-pi": OH_MY_PI,
}
