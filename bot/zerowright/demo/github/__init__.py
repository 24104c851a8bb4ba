"""A stateful fake for GitHub, over HTTP and real git. Start at `site.GitHub`."""
