"""Our own agent, on pydantic-ai. Start with `loop`; `tools` holds what the model can call."""
