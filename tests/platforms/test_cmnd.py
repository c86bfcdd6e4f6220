"""CMND's tool list, conversation ids and memory."""

import pytest

from connector.privacy.masking import MASK
from connector.speech.export_words import PROMPT_CONDITION
from tests.platforms.samples import TOKEN, answer, inbound, keyless, refused, tool

LOGIN_PROMPT = (
    "If the login tool output is failure, ask the user to try again. "
    "If successful, continue the conversation."
)


def parse(props=None, memory=None):
    body = {"toolName": "login", "props": props, "memory": memory}
    return keyless("cmnd").parse(inbound(body), None)[0]


def listed(**source):
    return keyless("cmnd").tool_list([tool(**source)])["tools"][0]


def test_a_fixed_prompt_is_the_native_post_call_prompt():
    entry = listed(name="user_login", kind="action", post_call_prompt=LOGIN_PROMPT)
    assert list(entry.pop("jsonSchema")["properties"]) == ["order_id", "confirmed"]
    assert entry == {
        "name": "user_login",
        "description": "Look up an order.",
        "isDangerous": False,
        "functionType": "backend",
        "isLongRunningTool": False,
        "rerun": "allowedWithDifferentParameters",
        "prerequisites": [],
        "postCallPrompt": f"{PROMPT_CONDITION} {LOGIN_PROMPT}",
    }


@pytest.mark.parametrize(
    ("source", "key", "value"),
    [
        ({"post_call_prompt": {"failure": "Apologise."}}, "postCallPrompt", None),
        ({"kind": "action", "confirm": True}, "isDangerous", True),
        ({"kind": "action", "wait_for_response": False}, "isLongRunningTool", True),
        ({"prerequisites": ["login"]}, "prerequisites", ["login"]),
        ({}, "rerun", "allowed"),
        ({"rerun": "never"}, "rerun", "disabled"),
        (
            {"kind": "action", "rerun": "never", "confirm": True},
            "rerun",
            "allowedWithDifferentParameters",
        ),
    ],
)
def test_a_tools_rules_use_cmnds_own_fields(source, key, value):
    assert listed(**source)[key] == value


def test_conversation_ids_leave_the_arguments_and_never_collide():
    both = parse({"user": "zoe", "conversationId": 5, "chatbotConversationId": 9})
    assert (both.arguments, both.call.id) == ({"user": "zoe"}, "5")
    assert parse({"chatbotConversationId": 5}).call.id == "chatbot-5"


def test_memory_goes_back_whole_without_masked_values():
    remembered = {"plan": "gold", "token": MASK, "account": {"pin": MASK}, "link": f"/a?k={MASK}"}
    request = parse(memory={"language": "es", "plan": "none"})
    reply = keyless("cmnd").render([(request, answer(remembered=remembered))])
    assert reply.body["memory"] == {"language": "es", "plan": "gold"}


@pytest.mark.parametrize("newer", [None, MASK])
def test_a_value_that_is_forgotten_or_hidden_does_not_come_back_from_memory(newer):
    request = parse(memory={"language": "es", "event_id": "first"})
    reply = keyless("cmnd").render([(request, answer(remembered={"event_id": newer}))])
    assert reply.body["memory"] == {"language": "es", "event_id": None}
    assert parse(memory=reply.body["memory"]).call.variables == {"language": "es"}


@pytest.mark.parametrize("form", ["Bearer {}", "{}"])
def test_the_token_may_come_without_bearer(form):
    keyless("cmnd").authenticate(inbound({}, {"Authorization": form.format(TOKEN)}))
    wrong = inbound({}, {"Authorization": form.format("other")})
    assert refused(keyless("cmnd").authenticate, wrong).status == 401


def test_memory_is_left_alone_when_nothing_is_remembered():
    reply = keyless("cmnd").render([(parse(memory={"language": "es"}), answer())])
    assert reply.body == {"responseString": "It has shipped."}
