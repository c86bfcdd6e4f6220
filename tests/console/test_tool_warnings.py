"""A tool with a probable slip is saved, and its pages say what to check."""


def test_the_tool_page_and_the_form_show_a_slip(owner):
    fields = {"name": "slipped", "description": "Hi.", "style": "reply", "reply": "Hi {caler}."}
    pages = [owner.follow(owner.post("/new-tool", fields)), owner.read("/tools/slipped/edit")]

    assert all("There is no parameter &#39;caler&#39;" in page for page in pages)
