"""A command that keeps running, and a person without a real browser."""

import html
import re
import subprocess
import sys
from contextlib import contextmanager

import requests
from running_bot import wait_until

APP_VARIABLES = re.compile("ZERO_(APP|PRIVATE|WEBHOOK|CLIENT|GITHUB)_")


@contextmanager
def running(output, environ, *arguments):
    """Yields a function that waits for the command to print a match. The command must end well on SIGTERM."""

    def printed(pattern):
        found = wait_until(lambda: re.search(pattern, output.read_text()) or process.poll() is not None)
        assert found is not True, output.read_text()
        return found[0]

    command = [sys.executable, "-m", "zerowright", *arguments]
    with (
        output.open("w") as file,
        subprocess.Popen(command, env=environ, stdout=file, stderr=file) as process,
    ):
        try:
            yield printed
        finally:
            process.terminate()
    assert process.returncode == 0, output.read_text()


def without_app(environ):
    return {name: value for name, value in environ.items() if not APP_VARIABLES.match(name)}


class Visitor(requests.Session):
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


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.text)).split())
