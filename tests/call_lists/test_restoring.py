"""A restore repeats no call by itself, and undoes no opt-out."""

from tests.call_lists.lists import Lists, numbers
from tests.calls.exchange import Exchange
from tests.calls.site import Site
from tests.support.hooks import listed, ok
from tests.support.waiting import until


def test_a_restored_list_is_paused_and_a_later_opt_out_stays(tmp_path):
    live, opts_out, last = numbers(3)
    file = str(tmp_path / "voice.backup")
    with Site({}, {"RETELL_MAX_CALLS": "1"}) as site:
        deployment = site.deployment
        with Exchange(site.vendors["retell"], deployment.url, 10, lambda call: None) as exchange:
            call_list = Lists(deployment).new([live, opts_out, last])
            call_list.do("start")
            until(lambda: exchange.rung)
            assert deployment.cli("backup", file).returncode == 0
            ok(deployment.api("POST", "/do-not-call", {"number": opts_out}), 201)

            restored = deployment.cli("restore", file, "--replace")

            assert "Call lists that had not finished are paused" in restored.stdout, restored.stderr
            assert "restored from a backup" in call_list.reaches("paused")["problem"]
            assert listed(deployment, "/do-not-call", number=opts_out)
            exchange.answer = lambda call: None if call.person == live else "completed"
            assert call_list.run() == {
                live: ("unknown", 1),
                opts_out: ("do_not_call", 0),
                last: ("completed", 1),
            }
    assert exchange.rung == [live, last]
