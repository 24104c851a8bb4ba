"""What the scripted model needs in order to play to a real CLI, whose tools are its own."""

import json
import shlex
from collections.abc import Iterator

from zerowright.demo.model_formats import Json


def texts_in(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from texts_in(each)


def as_shell_call(tool: str, arguments: Json, request: Json) -> tuple[str, Json]:
    """A call of the builtin harness's `write_file` or `shell`, for the shell tool that `request` offers."""
    if tool == "write_file":
        path, content = shlex.quote(arguments["path"]), shlex.quote(arguments["content"])
        command = f"dirname {path} | xargs mkdir -p; printf %s {content} >{path}"
    elif tool == "shell":
        command = arguments["command"]
    else:
        return tool, arguments
    offered = set(texts_in(request))
    if "exec" in offered:  # Codex's newer models call tools from JavaScript.
        return "exec", {"code": f"text(await tools.exec_command({json.dumps({'cmd': command})}))"}
    if "exec_command" in offered:
        return "exec_command", {"cmd": command}
    name = next((name for name in ("Bash", "run_shell_command") if name in offered), "bash")
    return name, {"command": command, "description": "Follow the script"}
