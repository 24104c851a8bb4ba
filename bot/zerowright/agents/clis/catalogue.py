"""The CLIs, by the names that `harness` takes."""

from zerowright.agents.clis import claude, codex, copilot, gemini, opencode, pi

CLIS = {
    "claude": claude.CLAUDE,
    "codex": codex.CODEX,
    "gemini": gemini.GEMINI,
    "opencode": opencode.OPENCODE,
    "pi": pi.PI,
    "copilot": copilot.COPILOT,
    "oh-my-pi": pi.OH_MY_PI,
}
