"""A stateful stand-in for GitHub, over HTTP and real git. Start at `site.GitHub`."""
