# A lookup that answers from a template. To ask your own API, put `http` in place of `reply`.
# Try it: connector try quote_cleaning rooms=3 service=deep
tools:
  quote_cleaning:
    description: Work out the price and length of a cleaning visit.
    kind: lookup
    parameters:
      rooms: {type: integer, min: 1, max: 20, description: How many rooms need cleaning.}
      service: {choices: [standard, deep], default: standard, description: The kind of cleaning.}
    reply:
      service: "{service}"
      dollars: "{40 + rooms * (45 if service == 'deep' else 25)}"
      minutes: "{rooms * (45 if service == 'deep' else 30)}"
    progress_messages:
      before:
        - text: Let me price that {service} cleaning.
        - text: One moment while I work that out.
      success:
        - text: That comes to {result.dollars} dollars.
    sound: typing-1
    post_call_prompt: Say how long the visit takes, then ask whether the price suits them.
