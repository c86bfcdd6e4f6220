recipe:
  service: Twilio
  title: Text a caller who missed the result
  summary: If a caller hangs up before one of your tools has finished, they get a text that says how it went.
  name: twilio
  before:
    - Have a Twilio number that can send texts. In the US it must be registered for that.
    - Add the tool whose result is to be texted, such as one that opens a ticket.
  questions:
    account:
      label: Account SID
      example: AC followed by 32 letters and digits
      pattern: AC[0-9a-fA-F]{32}
    token: {label: Auth token, type: secret}
    sender: {label: Number to text from, type: phone}
    tool: {label: Tool, type: tool, help: Only its results are texted.}
    worked: {label: Text if it worked, default: Thanks for calling. Your request went through., help: Name your business in it.}
    reference:
      label: Field of the result to add
      optional: true
      example: ticket
      help: 'That text then ends with "Reference:" and its value.'
    failed: {label: Text if it failed, default: "Sorry, we could not complete the request from your call. Please ring us again."}
    address: {label: API address, type: url, default: "https://api.twilio.com", advanced: true}
  next:
    - Try `$name_send_text` with your own number.
    - Have your agent tell callers that they may get a text.
  limits:
    - Nothing is texted when the outcome is unknown or only partly done. Those runs wait for a person.
    - Success means that Twilio queued the text. Whether it arrived is in Twilio's log.
    - If Twilio's answer is lost, the run is unknown and nothing is sent again.
  checked:
    - Tests check the request and its reply against Twilio's published spec.
  inferred:
    - The error codes for a caller who has opted out, and for a number that takes no texts.

connections:
  $name:
    url: "{answers.address}/2010-04-01/Accounts/{answers.account}"
    auth: {type: basic, username: "{answers.account}", password: "{answers.token}"}
    test: /Messages.json?PageSize=1

tools:
  $name_send_text:
    description: Send a text message.
    internal: true
    parameters: {to: phone, text: string}
    http:
      connection: $name
      url: /Messages.json
      headers: {Content-Type: application/x-www-form-urlencoded}
      body: {To: "{to}", From: "{answers.sender}", Body: "{cut(text, 1600)}"}
      pick: "{message: sid}"
      errors:
        400 21610: This person has opted out of texts.
        400 21211: This number cannot take texts.

triggers:
  $name_worked:
    on: run.unheard
    if: tool == answers.tool and run.status == 'succeeded' and caller and caller.startswith('+')
    tool: $name_send_text
    with:
      to: "{caller}"
      text: >-
        {answers.worked}{' Reference: ' + str(run.result[answers.reference])
        if run.result[answers.reference] else ''}
  $name_failed:
    on: run.unheard
    if: tool == answers.tool and run.status == 'failed' and caller and caller.startswith('+')
    tool: $name_send_text
    with: {to: "{caller}", text: "{answers.failed}"}
