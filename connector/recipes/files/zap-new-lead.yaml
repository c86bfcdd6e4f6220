recipe:
  service: Zapier
  title: Call each new lead
  summary: A Zap rings each new lead, waits for the call to end, and writes its outcome back to your CRM.
  before:
    - Connect the Voice Connector app in Zapier, and give this host the key of a voice platform that can dial.
    - On that platform, have the agent extract a yes-or-no field named `interested`.
  next:
    - Start a Zap with the New Lead trigger of your CRM or form.
    - Add Voice Connector's Start Call. Give it the platform and agent, the lead's number, the lead's id as Unique Key, and `first_name` as a variable.
    - Add your CRM's Update Lead, with the Outcome, Summary and extracted `interested` from step 2.
  limits:
    - The Zap pauses at step 2 until the call is over. A lead who comes in at night is called at 8 in their own morning.
  checked:
    - Tests run step 2 in Zapier's own runtime.
  inferred:
    - The names of your CRM's steps.
