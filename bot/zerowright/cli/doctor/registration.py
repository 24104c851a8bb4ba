"""Fetches what GitHub has on record about the App. An error names its fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from itertools import islice
from typing import Any

from zerowright.core.errors import ConfigError, RetryLater
from zerowright.github import registration
from zerowright.github.api import PAGE_SIZE, Api, GitHubError
from zerowright.github.registration import DELIVERIES, AppRecord, DeliveryAttempt, InstallationRecord


def app(api: Api) -> AppRecord:
    with _explained():
        return registration.app_record(api)


def installations(api: Api) -> list[InstallationRecord]:
    with _explained():
        return registration.installations(api)


def webhook_url(api: Api) -> str:
    with _explained():
        return str(api.get("/app/hook/config").get("url") or "")


def latest_attempts(api: Api) -> list[DeliveryAttempt]:
    """One page of delivery attempts, the newest first."""
    with _explained():
        return [DeliveryAttempt.model_validate(each) for each in islice(api.pages(DELIVERIES), PAGE_SIZE)]


def payload_of(api: Api, attempt: DeliveryAttempt) -> Any:
    with _explained():
        return api.get(f"{DELIVERIES}/{attempt.id}")["request"]["payload"] or {}


@contextmanager
def _explained() -> Iterator[None]:
    """Turns a failed request into a `ConfigError` that names the fix."""
    try:
        yield
    except RetryLater as error:
        fix = "Try again. If it lasts, check ZERO_GITHUB_API_URL, the network and any proxy."
        raise ConfigError(f"{error}\n{fix}") from None
    except GitHubError as error:
        fix = (
            "Check that the key is a current one of the App in ZERO_APP_ID, and that the clock is right."
            if error.status == HTTPStatus.UNAUTHORIZED
            else "Check ZERO_APP_ID, and ZERO_GITHUB_API_URL, which ends in /api/v3 for Enterprise Server."
        )
        raise ConfigError(f"{error}\n{fix}") from None
    except ValueError:
        raise ConfigError("The answer was not GitHub's. Check ZERO_GITHUB_API_URL.") from None
