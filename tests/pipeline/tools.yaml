tools:
  greet:
    description: Greet someone.
    kind: lookup
    parameters:
      name: {type: string}
    reply: Hello, {name}.

  quiet_lookup:
    description: A lookup after which the agent listens.
    kind: lookup
    reply: Noted.
    reaction: Listens

  once_lookup:
    description: A lookup after which the agent speaks once.
    kind: lookup
    reply: Noted.
    reaction: speaks_once

  order_status:
    description: Look up an order.
    kind: lookup
    deadline: 10
    parameters:
      key: {type: string}
    http:
      url: UPSTREAM/{key}
    progress_messages:
      before: [{text: "Checking order {key}."}]
      success: [{text: Found it.}]
      failure: [{text: I can't reach the order system.}]
    sound: typing-1
    post_call_prompt: Offer a text update.

  slow_lookup:
    description: A lookup with a short deadline.
    kind: lookup
    deadline: 0.3
    parameters:
      key: {type: string}
    http:
      url: UPSTREAM/{key}
    progress_messages:
      delayed: [{text: Still looking.}]
      success: [{text: Found it.}]

  book:
    description: Book a table.
    deadline: 10
    parameters: &booking
      key: {type: string}
      party: {type: integer, default: 2}
      when: {type: datetime, required: false}
      note: {type: string, required: false}
    http: &post
      method: POST
      url: UPSTREAM/{key}
      errors: {409: That slot has gone.}
    progress_messages:
      before: [{text: Booking that now.}]
      success: [{text: You're booked.}]

  cancel:
    description: Cancel a booking.
    deadline: 10
    parameters: *booking
    http: *post

  slow_book:
    description: An action with a short deadline.
    deadline: 0.3
    parameters: *booking
    http: *post

  short_lived_book:
    description: An action that is soon given up.
    deadline: 10
    timeout: 1
    parameters: *booking
    http: *post

  idempotent_book:
    description: An action whose upstream honours Idempotency-Key.
    deadline: 10
    idempotent: true
    parameters: *booking
    http: *post

  book_once:
    description: Once a call.
    deadline: 10
    rerun: never
    parameters: *booking
    http: *post

  book_always:
    description: Every time.
    deadline: 10
    rerun: always
    parameters: *booking
    http: *post

  book_by_key:
    description: The note does not make it another booking.
    deadline: 10
    same_when: [key, party]
    parameters: *booking
    http: *post

  pay:
    description: Read back first.
    deadline: 10
    confirm: true
    parameters: *booking
    http: *post

  save_note:
    description: Save a note.
    deadline: 10
    reaction: listens
    parameters: *booking
    http: *post
    progress_messages:
      success: [{text: Saved.}]

  report:
    description: Work in the background.
    wait_for_response: false
    parameters: *booking
    http: *post
    progress_messages:
      before: [{text: I'll start on that.}]
      success: [{text: Done.}]
    sound: hold-music-1

  user_login:
    description: Login tool that takes a username and password, and returns an access token
    deadline: 10
    parameters:
      key: {type: string}
      username: {type: string}
      password: {type: string}
      code: {type: string, sensitive: true, required: false}
    http: *post
    remember: {session: access_token, customer: customer_id}
    post_call_prompt: >-
      If the login tool output is failure, ask the user to try again. If successful, continue the
      conversation.

  balance:
    description: Needs the login.
    kind: lookup
    deadline: 10
    prerequisites: [user_login]
    parameters:
      key: {type: string}
    http:
      url: UPSTREAM/{key}
      headers: {Authorization: "Bearer {session}", X-Shop: "{secrets.SHOP}"}
      query: {customer: "{customer}"}

  whoami:
    description: Reads a remembered variable.
    kind: lookup
    reply: Customer {customer}, session {session}.

  narrated:
    description: The model writes the line.
    kind: lookup
    dynamic_progress: true
    deadline: 10
    parameters:
      key: {type: string}
    http:
      method: POST
      url: UPSTREAM/{key}
    progress_messages:
      before: [{text: Never said.}]
      success: [{text: "{1 / result.count} each."}]
