"""Forwards a sandboxed agent's model requests, so that the key stays on the host. Start with `server`."""
