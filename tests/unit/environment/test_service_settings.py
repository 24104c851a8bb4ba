import pytest

from zerowright.environment.service_settings import read_settings


def read(service, **env):
    return read_settings(service, env, is_main_database=service != "redis")


@pytest.mark.parametrize(
    ("service", "name", "url"),
    [
        ("postgres", "DATABASE_URL", "postgresql://postgres@127.0.0.1:5432/test"),
        ("mysql", "DATABASE_URL", "mysql://root@127.0.0.1:3306/test"),
        ("redis", "REDIS_URL", "redis://127.0.0.1:6379/0"),
    ],
)
def test_each_service_has_a_default_url(service, name, url):
    assert read(service).env[name] == url


@pytest.mark.parametrize(
    "env",
    [
        {"POSTGRES_USER": "app", "POSTGRES_PASSWORD": "p@w", "POSTGRES_DB": "shop", "POSTGRES_PORT": "5544"},
        {"PGUSER": "app", "PGPASSWORD": "p@w", "PGDATABASE": "shop", "PGPORT": "5544"},
        {"DB_USERNAME": "app", "DB_PASS": "p@w", "DB_NAME": "shop", "DB_PORT": "5544"},
        {"TEST_DSN": "postgresql+asyncpg://app:p%40w@localhost:5544/shop?ssl=off"},
    ],
)
def test_a_login_port_and_database_are_read_in_each_usual_form(env):
    settings = read("postgres", **env)
    assert (settings.port, settings.logins["app"], settings.databases) == (5544, "p@w", ["shop"])
    assert settings.env["DATABASE_URL"] == "postgresql://app:p%40w@127.0.0.1:5544/shop"


def test_a_container_name_becomes_the_loopback_and_a_real_host_stays():
    env = read(
        "postgres", DB_HOST="db", URL="jdbc:postgresql://db/a?x=1", DATABASE_URL="postgres://db.example.org/b"
    ).env
    assert (env["DB_HOST"], env["URL"]) == ("127.0.0.1", "jdbc:postgresql://127.0.0.1:5432/a?x=1")
    assert "DATABASE_URL" not in env


def test_mysql_has_a_password_for_root_and_another_for_its_user():
    settings = read("mysql", MYSQL_ROOT_PASSWORD="one", MYSQL_USER="app", MYSQL_PASSWORD="two")
    assert settings.logins == {"root": "one", "app": "two"}


def test_shared_variables_belong_to_the_main_database_alone():
    settings = read_settings("mysql", {"DB_PORT": "5544"}, is_main_database=False)
    assert settings.port == 3306
    assert "DATABASE_URL" not in settings.env


def test_a_port_that_is_no_number_is_replaced_by_the_default():
    assert read("redis", REDIS_PORT="${{ job.services.redis.ports[6379] }}").env["REDIS_PORT"] == "6379"
