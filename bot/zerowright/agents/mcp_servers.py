"""Chooses the operator's MCP servers for a node, and reads their credentials on the host."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from zerowright.agents.extras import require_extra
from zerowright.core.config.operator import Config, McpServer
from zerowright.core.errors import ConfigError


@dataclass(frozen=True)
class McpConnection:
    """An MCP server's settings, with the values of the variables that they name."""

    config: McpServer
    headers: dict[str, str] = field(repr=False)
    env: dict[str, str] = field(repr=False)


def connections_for(
    node: str, role: str, config: Config, environ: Mapping[str, str]
) -> dict[str, McpConnection]:
    """The servers that list the node or its role. Raises `ConfigError` if one cannot be used."""
    found = {}
    for name, server in config.mcp_servers.items():
        if {node.lower(), role}.isdisjoint(server.roles):
            continue
        require_extra("mcp", "fastmcp", "mcp_servers")
        values = {variable: environ.get(variable, "").strip() for variable in server.variables}
        if unset := [variable for variable, value in values.items() if not value]:
            raise ConfigError(f"Set {' and '.join(unset)}, which `mcp_servers.{name}` names.")
        headers = {header: values[variable] for header, variable in server.headers_env.items()}
        if server.key_env:
            headers["Authorization"] = f"Bearer {values[server.key_env]}"
        found[name] = McpConnection(server, headers, {variable: values[variable] for variable in server.env})
    return found
