"""Job queues, and the lease that tells whether a worker is alive. Start with `jobs`."""
