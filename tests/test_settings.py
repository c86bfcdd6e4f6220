import os

import pytest

from connector.settings import SECRET_NAMES, SettingsError, load_settings
from tests.support.deployment import OURS


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(OURS)]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PORT", "eighty"),
        ("REDIS_URL", "localhost:6379"),
        ("REDIS_URL", "redis://:pass/word@host:6379"),
        ("REDIS_TLS_VERIFY", "perhaps"),
        ("CONNECTOR_PUBLIC_URL", "tools.example.com"),
        ("CONNECTOR_TIMEZONE", "Central"),
        ("CONNECTOR_REGION", "USA"),
        ("CONNECTOR_HISTORY_MB", "0"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    with pytest.raises(SettingsError, match=name):
        load_settings()


def test_every_missing_secret_is_named():
    with pytest.raises(SettingsError) as refusal:
        load_settings().require_secrets()

    assert all(name in str(refusal.value) for name in SECRET_NAMES)


def test_tokens_may_be_listed_for_rotation_and_are_not_printed(monkeypatch):
    monkeypatch.setenv("CONNECTOR_TOOL_TOKEN", "old-token, new-token,")
    settings = load_settings()

    assert settings.tool_tokens == ("old-token", "new-token")
    assert "new-token" not in repr(settings)
