recipe:
  service: Zapier
  title: Open a ticket in any help desk
  summary: A Zap opens a ticket, and the agent reads its number back.
  name: open_ticket
  before:
    - Connect the Voice Connector app in Zapier. The console's Zaps page shows how.
  next:
    - Start a Zap with Voice Connector's trigger Agent Calls a Tool, and choose `$name`.
    - Add your help desk's Create Ticket, with the name, problem, urgency and phone from step 1.
    - Add Voice Connector's Answer Tool Call. Give it step 1's Run ID, and the result field `ticket` with step 2's number.
    - Switch the Zap on, and give your agent `$name`.
  limits:
    - A Zap can take longer than a caller waits. To reach those who hang up, add the Twilio recipe, or a Zap on Result Not Heard.
  checked:
    - Tests run steps 1 and 3 in Zapier's own runtime.
  inferred:
    - That your help desk's step gives the ticket's number.

tools:
  $name:
    description: Open a support ticket for a caller who rings after hours.
    parameters:
      name: {description: The caller's name.}
      problem: {description: "What is wrong, in a sentence or two."}
      urgency: {choices: [normal, urgent], default: normal}
      phone: {type: phone, default: "{caller}", description: The number to call back.}
    zap: {}
    # A model that words the same problem twice must not open two tickets.
    same_when: [phone]
    progress_messages:
      before:
        - text: Let me open a ticket for you.
      delayed:
        - text: The ticket is taking a moment.
      success:
        - text: "Your ticket number is {digits(result.ticket)}."
      failure:
        - text: I couldn't open a ticket just now.
    sound: typing-1
    post_call_prompt:
      success: Offer to repeat the number. Say that the team replies on the next working day.
      failure: Ask the caller to ring again in office hours.
