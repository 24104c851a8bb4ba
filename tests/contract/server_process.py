"""A real `zerowright serve`, seen only from outside: through its routes and the fake GitHub."""

from contextlib import contextmanager
from dataclasses import dataclass

import requests
from prometheus_client.parser import text_string_to_metric_families
from running_bot import API_TOKEN, wait_until
from terminal import background_command


@dataclass
class Server:
    url: str
    github: object

    def request(self, method, path, **options):
        """Sends a request with the operator's token."""
        with requests.Session() as session:
            session.trust_env = False
            session.headers["Authorization"] = f"Bearer {API_TOKEN}"
            return session.request(method, self.url + path, allow_redirects=False, **options)

    def get(self, path):
        reply = self.request("GET", path)
        assert reply.ok, reply.text
        return reply.json()

    def metrics(self):
        return list(text_string_to_metric_families(self.request("GET", "/metrics").text))

    def wait_until_idle(self):
        """Waits until nothing is left to do, the webhooks for the bot's own actions included."""

        def count_unfinished():
            samples = (sample for family in self.metrics() for sample in family.samples)
            return sum(
                sample.value
                for sample in samples
                if sample.name == "zerowright_queue_depth" or sample.labels.get("outcome") == "running"
            )

        def is_idle():
            seen = len(self.github.deliveries)
            self.github.wait_for_deliveries()
            # /metrics makes several queries, between which work can move on, so read it twice.
            return not (count_unfinished() or count_unfinished()) and seen == len(self.github.deliveries)

        wait_until(is_idle)


@contextmanager
def serve(fakes, environ):
    output = fakes.home.parent / "serve.log"
    with background_command(
        output, environ | {"ZERO_API_TOKEN": API_TOKEN}, "serve", "--port", "0"
    ) as printed:
        url = printed(r'(?<="url": ")http://127\.0\.0\.1:\d+')
        fakes.github.webhook_url = f"{url}/webhook"
        yield Server(url, fakes.github)
