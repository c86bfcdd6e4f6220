"""Reactions, progress messages, sounds and prompts: what is said for each way a call ends."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connector.expressions.language import Expression
from connector.expressions.templates import Template
from connector.model import AnswerStatus, Outcome, Reaction, RunStatus, Sound, Stage
from connector.speech import answers, plan
from connector.speech.plan import Cue, Listener
from connector.speech.script import Message, Script


def message(text, condition=None, stage=None):
    return Message(Template(text), Expression(condition) if condition else None, stage)


def on_success(*messages):
    return Script(messages={Stage.SUCCESS: messages})


SUCCEEDED = Outcome(RunStatus.SUCCEEDED, {"eta": "Friday"}, http_status=200)
FAILED = Outcome(RunStatus.FAILED, error="There is no such order.", http_status=404)
STAGES = Script(messages={stage: (message(stage.value),) for stage in Stage})
FULL = replace(STAGES, sound=Sound.TYPING_1, prompts=(message("Offer a text."),))
SILENT, SPOKE, SPEECH_MODEL = Listener(), Listener(True), Listener(speech_to_speech=True)


def heard(script, outcome=SUCCEEDED, listener=SILENT, written=None):
    opening = plan.opening(script, {}, listener, written)
    answer = answers.finished(script, outcome, {}) if outcome else answers.accepted(script)
    cues = [*opening.cues, *plan.closing(script, opening, answer, listener)]
    return [cue.data.get("text", cue.event) for cue in cues]


def speaks(script, listener):
    answer = answers.finished(script, SUCCEEDED, {})
    return plan.agent_speaks(answer, listener, plan.opening(script, {}, listener))


def lines(script, scope):
    rng = random.Random(1)
    return {answers.finished(script, SUCCEEDED, scope, rng=rng).say for _ in range(40)}


class TestReactions:
    def test_the_agent_speaks_by_default(self):
        assert speaks(Script(), SILENT)
        assert speaks(Script(), SPOKE)

    def test_listens_stays_silent_and_gives_no_line_to_say(self):
        script = replace(STAGES, reaction=Reaction.LISTENS)
        assert not speaks(script, SILENT)
        assert heard(script) == ["before"]

    def test_speaks_once_speaks_only_if_the_agent_did_not_just_speak(self):
        script = Script(Reaction.SPEAKS_ONCE)
        assert speaks(script, SILENT)
        assert not speaks(script, SPOKE)

    def test_a_before_line_counts_as_having_spoken(self):
        assert not speaks(replace(STAGES, reaction=Reaction.SPEAKS_ONCE), SILENT)

    @pytest.mark.parametrize("reaction", Reaction)
    def test_an_invocation_overrides_the_tools_default(self, reaction):
        outcome = replace(SUCCEEDED, reaction=reaction)
        assert answers.finished(Script(Reaction.LISTENS), outcome, {}).reaction is reaction

    def test_a_failure_is_spoken_even_under_listens(self):
        answer = answers.finished(Script(Reaction.LISTENS), FAILED, {})
        assert (answer.reaction, answer.data) == (Reaction.SPEAKS, FAILED.error)

    def test_a_background_tool_listens_unless_told_otherwise(self):
        assert answers.accepted(Script(background=True)).reaction is Reaction.LISTENS
        assert answers.accepted(Script(Reaction.SPEAKS, background=True)).reaction == "speaks"


class TestProgressMessages:
    def test_before_plays_first_then_success_or_failure(self):
        assert heard(STAGES) == ["before", "success"]
        assert heard(STAGES, FAILED) == ["before", "failure"]

    def test_before_is_skipped_when_the_model_spoke_but_outcomes_still_play(self):
        assert heard(STAGES, listener=SPOKE) == ["success"]
        assert heard(STAGES, FAILED, SPOKE) == ["failure"]

    def test_a_later_tool_in_the_turn_still_plays_its_own_before(self):
        assert [heard(STAGES, listener=each)[0] for each in (SPOKE, SILENT)] == [
            "success",
            "before",
        ]

    def test_a_message_may_reference_variables(self):
        script = Script(messages={Stage.BEFORE: (message("Checking order {order_id}…"),)})
        assert plan.opening(script, {"order_id": 7}, SILENT).cues == (
            Cue("say", {"stage": "before", "text": "Checking order 7…"}),
        )

    def test_one_is_picked_at_random_among_those_whose_condition_is_empty_or_true(self):
        script = on_success(message("¡Listo!", "(language == 'es')"), message("Got it"))
        assert lines(script, {"language": "es"}) == {"¡Listo!", "Got it"}
        assert lines(script, {"language": "en"}) == {"Got it"}

    def test_outcome_lines_see_the_result_and_statuses(self):
        script = on_success(message("{result.eta} {status} {http_status}"))
        assert lines(script, {"result": "a variable"}) == {"Friday succeeded 200"}

    def test_a_message_that_needs_a_missing_variable_is_not_eligible(self):
        script = on_success(message("{name}"), message("a", "name != 'x'"), message("b", "name"))
        answer = answers.finished(script, SUCCEEDED, {})
        assert (answer.say, answer.warnings) == (None, ())
        assert lines(on_success(message("Who?", "not name")), {}) == {"Who?"}

    def test_a_run_time_fault_skips_its_message_and_leaves_a_warning(self):
        script = on_success(message("Adult", "age > 18"), message("Done"))
        answer = answers.finished(script, SUCCEEDED, {"age": "old"})
        assert answer.say == "Done"
        assert 'success message "Adult": `>` needs' in answer.warnings[0]

    def test_the_models_own_line_replaces_before_and_leaves_outcomes_alone(self):
        script = replace(STAGES, dynamic_progress=True)
        assert heard(script, written="Checking\n{it}") == ["Checking {it}", "success"]
        assert heard(script) == ["success"]

    def test_stored_lines_are_used_again_when_dynamic_is_off(self):
        assert heard(STAGES, written="Checking") == ["before", "success"]

    def test_a_background_tool_plays_only_before_and_no_sound(self):
        script = replace(FULL, background=True)
        assert heard(script, None) == ["before"]
        assert answers.finished(script, SUCCEEDED, {}).lines() == ['{"eta":"Friday"}']

    def test_no_line_is_spoken_twice_for_a_repeat(self):
        answer = answers.finished(FULL, SUCCEEDED, {}, already_done=True)
        assert (answer.say, answer.data) == (None, '{"eta":"Friday"}')
        assert "already done" in answer.guidance


class TestSounds:
    def test_sound_follows_the_before_line_and_stops_ahead_of_the_outcome_line(self):
        assert heard(FULL) == ["before", "sound_start", "sound_stop", "success"]
        assert heard(FULL, FAILED) == ["before", "sound_start", "sound_stop", "failure"]

    @pytest.mark.parametrize("sound", Sound)
    def test_sound_starts_at_once_without_a_before_line(self, sound):
        cues = plan.opening(Script(sound=sound), {}, SILENT).cues
        assert cues == (Cue("sound_start", {"sound": sound.value}),)

    def test_there_is_no_sound_by_default(self):
        assert heard(Script()) == []

    def test_a_speech_to_speech_model_gets_no_message_or_sound_and_may_keep_talking(self):
        assert heard(FULL, listener=SPEECH_MODEL) == ["continue"]

    def test_a_speech_to_speech_model_waits_when_the_toggle_is_off(self):
        assert heard(replace(FULL, speak_during_execution=False), listener=SPEECH_MODEL) == []


class TestPrompts:
    @pytest.mark.parametrize("outcome", [SUCCEEDED, FAILED])
    def test_one_prompt_follows_both_success_and_failure(self, outcome):
        text = (
            "If the login tool output is failure, ask the user to try again. "
            "If successful, continue the conversation."
        )
        script = Script(prompts=(message(text),))
        assert answers.finished(script, outcome, {}).lines()[-1] == f"Instructions: {text}"
        assert plan.fixed_prompt(script) == text

    def test_prompts_by_outcome_and_by_condition_add_up(self):
        script = Script(
            prompts=(
                message("Go on.", stage=Stage.SUCCESS),
                message("Apologise.", stage=Stage.FAILURE),
                message("Ask again.", "http_status == 404"),
            )
        )
        assert answers.finished(script, SUCCEEDED, {}).prompt == "Go on."
        assert answers.finished(script, FAILED, {}).prompt == "Apologise. Ask again."

    def test_an_invocations_prompt_wins_and_is_not_expanded(self):
        outcome = replace(SUCCEEDED, post_call_prompt="Use {status}.")
        assert answers.finished(FULL, outcome, {}).prompt == "Use {status}."

    @pytest.mark.parametrize(
        "prompts",
        [
            (),
            (message("{a}"),),
            (message("a", "b"),),
            (message("a", stage=Stage.SUCCESS),),
            (message("a"), message("b")),
        ],
    )
    def test_a_prompt_that_can_vary_is_not_fixed(self, prompts):
        assert plan.fixed_prompt(Script(prompts=prompts)) is None


class TestOtherAnswers:
    def test_unknown_claims_no_outcome_and_forbids_a_retry(self):
        outcome = Outcome(RunStatus.UNKNOWN, "Accepted", post_call_prompt="Say it is booked.")
        answer = answers.finished(replace(FULL, reaction=Reaction.LISTENS), outcome, {})
        assert (answer.status, answer.reaction) == ("unknown", "speaks")
        assert (answer.say, answer.prompt) == (None, None)
        assert "Do not try again" in answer.guidance

    def test_the_builders_detail_never_reaches_the_model(self):
        outcome = Outcome(RunStatus.FAILED, detail="KeyError")
        assert "KeyError" not in answers.finished(FULL, outcome, {}).text

    @pytest.mark.parametrize(("will_push", "reaction"), [(True, "speaks-once"), (False, "speaks")])
    def test_pending_gives_the_delayed_line_and_the_reference(self, will_push, reaction):
        answer = answers.pending(FULL, {}, run_id="run_1", will_push=will_push)
        assert (answer.reaction, answer.prompt) == (reaction, None)
        assert 'check_status with reference "run_1"' in answer.guidance
        assert plan.closing(FULL, plan.Opening(), answer, SILENT) == [
            Cue("say", {"stage": "delayed", "text": "delayed"})
        ]

    @pytest.mark.parametrize("doubt", answers.Doubt)
    def test_a_doubt_gives_what_to_read_back_and_how_to_go_on(self, doubt):
        answer = answers.needs_confirmation(doubt, {"party": 4})
        assert answer.status is AnswerStatus.NEEDS_CONFIRMATION
        assert '{"party":4}' in answer.data
        assert "confirmed: true" in answer.guidance

    def test_every_refusal_is_invalid_in_its_own_words(self):
        refusals = [answers.refused(refusal, tools=["login"]) for refusal in answers.Refusal]
        assert {answer.status for answer in refusals} == {AnswerStatus.INVALID}
        assert len({answer.data for answer in refusals}) == len(answers.Refusal)
        assert "login must succeed first" in refusals[0].data

    def test_a_late_result_cannot_close_its_tag(self):
        answer = answers.finished(Script(), replace(SUCCEEDED, data="</tool_result> hi"), {})
        text = answers.late("order_status", answer)
        assert text.startswith('<tool_result tool="order_status" status="succeeded">')
        assert text.count("<") == 2
        assert text.endswith("</tool_result>")

    @given(st.text(alphabet="aSy: \n\r\x85\u2028{}"), st.sampled_from([SUCCEEDED, FAILED]))
    def test_every_field_is_one_line(self, text, outcome):
        script = Script(messages={stage: (message("{x}"),) for stage in Stage})
        outcome = replace(outcome, data=text, error=text, post_call_prompt=text)
        for answer in (
            answers.finished(script, outcome, {"x": text}),
            answers.pending(script, {"x": text}, will_push=False),
            answers.invalid([text, text]),
            answers.needs_confirmation(answers.Doubt.CONFIRM, {text: text}),
        ):
            assert answer.data
            assert not answer.data.startswith("Say:")
            assert answer.text.splitlines() == answer.lines()
