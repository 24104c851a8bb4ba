"""Converts between the URL of a GitHub's website and the URL of its API."""

from urllib.parse import urlsplit


def api_url(site: str) -> str:
    scheme, host, *_ = urlsplit(site)
    # Only Enterprise Server serves both from one host.
    is_cloud = host == "github.com" or host.endswith(".ghe.com")
    return f"{scheme}://api.{host}" if is_cloud else f"{scheme}://{host}/api/v3"


def site_url(api: str) -> str:
    scheme, host, path, *_ = urlsplit(api)
    return f"{scheme}://{host if path.strip('/') else host.removeprefix('api.')}"
