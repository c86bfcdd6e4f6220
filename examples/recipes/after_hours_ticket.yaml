# A Zap opens a ticket, and the agent reads its number back. The Zap's steps are in docs/recipes.md.
tools:
  open_ticket:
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
