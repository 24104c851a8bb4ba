"""The commands that run a server: `serve`, `worker` and `deliveries`. Start with `serve`."""
