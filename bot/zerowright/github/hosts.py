"""A GitHub has one address for people and another for programs."""

from urllib.parse import urlsplit


def api_url(site: str) -> str:
    scheme, host, *_ = urlsplit(site)
    # Only Enterprise Server has both on one host.
    is_cloud = host == "github.com" or host.endswith(".ghe.com")
    return f"{scheme}://api.{host}" if is_cloud else f"{scheme}://{host}/api/v3"


def site_url(api: str) -> str:
    scheme, host, path, *_ = urlsplit(api)
    return f"{scheme}://{host if path.strip('/') else host.removeprefix('api.')}"
