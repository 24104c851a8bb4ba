"""Oh My Pi, a fork of Pi that keeps its options and events, and also reads other agents' settings."""

from zerowright.agents.clis import pi
from zerowright.agents.clis.base import Cli, Launch
from zerowright.agents.endpoints import Endpoint
from zerowright.core.config.operator import APIS

_SETTINGS = [".omp", ".pi", ".claude", ".codex", ".gemini", ".opencode", ".cursor", ".windsurf", ".agents"]
_FILES = [".mcp.json", "mcp.json", "opencode.json", ".env", "AGENTS.md", "CLAUDE.md", "GEMINI.md"]


def launch(endpoint: Endpoint) -> Launch:
    return Launch(pi.arguments(endpoint), {}, {".omp/agent/models.yml": pi.models(endpoint)})


OH_MY_PI = Cli("omp", APIS, launch, pi.read, folders=[".omp"], masked=[*_SETTINGS, *_FILES], echo=pi.PI.echo)
