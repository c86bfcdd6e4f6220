import json


def test_text_is_read_as_a_definition_that_can_be_saved(host):
    text = "curl https://shop.example.com/orders/1042"
    [tool] = host.api("POST", "/imports", {"text": text}).json()["tools"]
    assert host.api("GET", f"/tools/{tool['name']}").status_code == 404
    assert host.api("PUT", "/tools/imported", tool["definition"]).status_code == 200
    host.api("DELETE", "/tools/imported")


def test_a_credential_is_not_sent_back(host):
    text = "curl https://shop.example.com/orders -H 'X-Key: hunter2hunter2'"
    reply = host.api("POST", "/imports", {"text": text}).json()
    assert reply["tools"][0]["secrets"] == ["EXAMPLE_KEY"] and "hunter2" not in json.dumps(reply)


def test_text_that_is_no_tool_is_refused(host):
    reply = host.api("POST", "/imports", {"text": "hello"})
    assert reply.status_code == 422 and "No tool was found" in reply.text
