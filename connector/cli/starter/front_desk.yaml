# The front desk of a small cleaning business. It needs no account anywhere.
# Try it: connector try find_price "job=clean my oven"
tables:
  prices: {file: prices.csv, key: service}

# This gives visits_find_slots, visits_book, visits_my_bookings, visits_move and visits_cancel.
calendars:
  visits:
    hours: Mon-Fri 8am-6pm; Sat 9am-1pm
    minutes: 120
    buffer_minutes: 30
    every_minutes: 30
    closed: [Christmas Day]
    tools:
      book:
        progress_messages:
          success: "You're booked for {result.spoken}. Your code is {digits(result.code)}."

tools:
  greet_caller:
    description: Get the words with which to greet the caller.
    kind: lookup
    reply: >-
      Good {'morning' if is_open('midnight-noon') else 'afternoon' if is_open('noon-6pm') else 'evening'}.
      I can give you a price, or book, move or cancel a cleaning visit.

  find_price:
    description: Look up the price of a single job, such as an oven or a carpet.
    parameters:
      job: {description: What the caller wants cleaned.}
    table: {name: prices, search: "{job}", columns: [service, dollars, notes], limit: 1}
    progress_messages:
      success:
        - text: "{result.service} is {result.dollars} dollars."

# On Vapi, Retell and ElevenLabs, make {{greeting}} the agent's first message. Vapi needs `agent_id`.
triggers:
  welcome:
    on: call.incoming
    tool: greet_caller
    variables:
      greeting: "{'Welcome back. ' if returning_caller else ''}{result}"
    defaults: {greeting: Hello. How can I help?}
