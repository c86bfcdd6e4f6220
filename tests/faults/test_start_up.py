"""What each process does when Redis is not as it should be at start-up."""

from connector.redis import keys
from tests.support.waiting import until


def test_data_in_another_format_is_refused_and_left_alone(site):
    client = site.redis.client
    site.web.kill()
    site.worker.stop()
    client.set(keys.FORMAT, 99)
    try:
        for process in (site.web, site.worker):
            already = len(site.log.read_text())
            assert process.start().child.wait(60) != 0
            said = site.log.read_text()[already:]
            assert "Redis holds data in format 99" in said
            assert "Traceback" not in said
        assert client.get(keys.FORMAT) == "99"
    finally:
        client.set(keys.FORMAT, keys.FORMAT_VERSION)


def test_processes_that_start_before_redis_work_once_it_is_up(site):
    started = len(site.logged("worker.started"))
    site.worker.stop()
    site.web.kill()
    site.redis.kill()

    site.web.start()
    site.worker.start()
    until(lambda: len(site.logged("worker.started")) > started, 60)
    site.redis.start()

    site.wait_until_ready()
    until(lambda: site.work("patient_ticket").ask() == "succeeded")
