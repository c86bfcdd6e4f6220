recipe:
  service: GoHighLevel
  title: Greet by name, and log the call
  summary: A known caller is greeted by name. Each call becomes a note on their contact, which is added only once.
  name: ghl_crm
  before:
    - In the sub-account's settings, make a Private Integration with the scopes `contacts.readonly` and `contacts.write`.
    - In its settings for duplicate contacts, have it match by phone.
  questions:
    token: {label: Private Integration token, type: secret}
    location:
      label: Sub-account
      help: Its location ID, or the address of any of its pages.
      example: https://app.gohighlevel.com/v2/location/abc123/dashboard
      pattern: '(?:\S*/location/)?([\w-]+)(?:/\S*)?'
    agent: {label: Agent that answers, optional: true, help: "Its ID. Vapi needs one, and Retell takes one."}
    address: {label: API address, type: url, default: "https://services.leadconnectorhq.com", advanced: true}
  next:
    - Have your voice platform ask this host before it answers, and report each call's end. The page of the trigger `$name_greet` has the address.
    - Start your agent's greeting with `Hi {{first_name}}`. For a caller who is not known, that is "Hi there".
  limits:
    - Greetings work on Vapi, Retell and ElevenLabs. A call with no number is not logged.
    - If GoHighLevel's answer to a note is lost, the run is unknown and nothing is sent again. The note ends with the run's id.
  checked:
    - Tests check every request, and every reply that it describes, against GoHighLevel's published spec.
  inferred:
    - The reply to the search for a contact, which the spec leaves out, and that a note may be shown as HTML.

connections:
  $name:
    url: "{answers.address}"
    headers: {Version: "2021-07-28"}
    auth: {type: bearer, token: "{answers.token}"}
    test: "/contacts/search/duplicate?locationId={answers.location}&number=%2B12025550100"

tools:
  $name_find_contact:
    description: Find the contact with a phone number.
    internal: true
    kind: lookup
    parameters: {phone: phone}
    steps:
      - id: found
        http:
          connection: $name
          url: /contacts/search/duplicate
          query: {locationId: "{answers.location}", number: "{phone}"}
          pick: "[contact][?id].{id: id, first_name: firstName, phones: [phone, additionalPhones[].phone]}"
    reply: {contacts: "{where(found, 'phones', phone)}"}

  $name_add_contact:
    description: Add a contact, unless there is one with this phone number.
    internal: true
    idempotent: true
    parameters: {phone: phone}
    http:
      connection: $name
      url: /contacts/upsert
      # No tags, which would replace those that it has.
      body: {locationId: "{answers.location}", phone: "{phone}"}
      pick: "{id: contact.id}"

  $name_log_call:
    description: Note a call on the caller's contact.
    internal: true
    parameters:
      phone: phone
      outcome: {default: unknown}
      summary: {default: There is no summary.}
    steps:
      - id: known
        tool: $name_find_contact
        with: {phone: "{phone}"}
      - id: added
        if: not known.contacts
        tool: $name_add_contact
        with: {phone: "{phone}"}
      - id: note
        http:
          connection: $name
          url: "/contacts/{known.contacts[0].id or added.id}/notes"
          body:
            body: "Call ({replace(outcome, '_', ' ')}): {escape(cut(summary, 4000))}\n\nVoice Connector run {run_id}"
          pick: "{note: note.id}"

triggers:
  $name_greet:
    on: call.incoming
    tool: $name_find_contact
    with: {phone: "{caller}"}
    variables: {first_name: "{result.contacts[0].first_name or null}"}
    defaults: {first_name: there}
    agent_id: "{answers.agent}"
  $name_log:
    on: call.ended
    if: caller and caller.startswith('+')
    tool: $name_log_call
    with: {phone: "{caller}", outcome: "{call.outcome}", summary: "{call.summary}"}
