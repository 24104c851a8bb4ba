"""The commands that run a server: `serve`, `worker` and `deliveries`. `commands` declares them."""
