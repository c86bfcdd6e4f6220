from tests.support.deployment import Deployment, free_port


def diagnosis(project, status, **environment):
    report = project.json("doctor", "--json", status=status, **environment)
    assert report["ok"] is (status == 0)
    return {check["name"]: check for check in report["checks"]}


def levels(checks):
    return {name: check["level"] for name, check in checks.items() if check["level"] != "ok"}


def test_serve_lacks_only_a_public_url(starter, upstream):
    server = starter.serve()
    checks = diagnosis(starter, 0)
    assert len(checks) == 10
    assert levels(checks) == {"Public URL": "warning"}
    assert server.url in checks["Public URL"]["summary"]
    assert "ok       Persistence" in starter.run("doctor").stdout

    assert (
        "not https"
        in diagnosis(starter, 0, CONNECTOR_PUBLIC_URL=server.url)["Public URL"]["summary"]
    )
    elsewhere = diagnosis(starter, 1, CONNECTOR_PUBLIC_URL=upstream.url)["Public URL"]
    assert "status 404" in elsewhere["summary"]


def test_each_fault_is_found_by_info_alone_and_has_a_mend(project):
    options = ("--appendonly", "no", "--maxmemory", "20mb", "--maxmemory-policy", "volatile-lru")
    hosted = (*options, "--rename-command", "CONFIG", "")
    with Deployment(workers=0, redis_options=hosted) as deployment:
        project.environment = deployment.environment
        deployment.web.kill()
        deployment.redis.client.setrange("ballast", 16 * 2**20 - 100, "x")
        checks = diagnosis(project, 1, CONNECTOR_ADMIN_PASSWORD="short")
        assert levels(checks) == {
            "Persistence": "warning",
            "Eviction": "failure",
            "Room": "failure",
            "Worker": "failure",
            "Secrets": "warning",
            "Public URL": "failure",
            "Tools": "warning",
        }
        assert all(checks[name]["mend"] for name in levels(checks))

        deployment.redis.kill()
        token = deployment.environment["CONNECTOR_TOOL_TOKEN"]
        checks = diagnosis(project, 1, CONNECTOR_SECRET_KEY=token)
        assert (checks["Redis"]["level"], checks["Secrets"]["level"]) == ("failure", "failure")
        assert token not in str(checks)


def test_a_saved_tool_whose_secret_is_gone_is_a_failure(project):
    with Deployment(workers=0) as deployment:
        project.environment = deployment.environment
        source = {"description": "A.", "http": {"url": "https://a.example/{secrets.GONE}"}}
        deployment.save_unchecked("old", source)
        tools = diagnosis(project, 1)["Tools"]
        assert tools["level"] == "failure" and "GONE" in tools["summary"]


def test_a_database_that_does_not_answer_is_named(project):
    with Deployment(workers=0) as deployment:
        project.environment = deployment.environment
        checks = diagnosis(project, 1, DATABASE_URL=f"postgresql://127.0.0.1:{free_port()}/gone")
        assert levels(checks) == {"Database": "failure"}


def test_nothing_running_is_a_failure_in_json_too(project):
    assert "connector serve" in diagnosis(project, 1)["Settings"]["summary"]
