"""A person on the web pages, without a real browser."""

import html
import re

import requests


class WebClient(requests.Session):
    """Keeps cookies, follows redirects and submits forms."""

    def __init__(self, site):
        super().__init__()
        self.site = site
        self.headers["Accept"] = "text/html"

    def request(self, method, url, **options):
        return super().request(method, requests.compat.urljoin(self.site, url), **options)

    def submit(self, page, action, **typed):
        """Sends the form whose address contains `action`, with its hidden fields."""
        forms = re.findall(r'<form method="post" action="([^"]*)"(.*?)</form>', page.text, re.DOTALL)
        ((url, form),) = [each for each in forms if action in each[0]]
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)
        return self.post(
            html.unescape(url), data={name: html.unescape(text) for name, text in hidden} | typed
        )


def page_text(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.text)).split())
