connections:
  desk:
    url: UPSTREAM
    auth: {type: bearer, token: "{secrets.DESK}"}

x-steps: &order
  - {id: stock, http: {method: GET, url: "UPSTREAM/{key}/stock"}}
  - {id: pay, http: {url: "UPSTREAM/{key}/pay", body: {pin: "{pin}", item: "{stock.id}"}}}
  - {id: slot, http: {method: GET, url: "UPSTREAM/{key}/slot?sig=typed-in"}}
  - {id: ship, http: {url: "UPSTREAM/{key}/ship", body: {paid: "{pay.id}", at: "{slot.id}", pin: "{pin}"}}}

tools:
  order: &tool
    description: For a test.
    deadline: 15
    parameters: {key: string, pin: {type: string, required: false}}
    steps: *order
  slow_order: {<<: *tool, deadline: 0.3}
  survey:
    description: For a test.
    deadline: 15
    parameters: &key {key: string}
    steps:
      - {id: a, http: {method: GET, url: "UPSTREAM/{key}/a"}}
      - {id: after_a, http: {method: GET, url: "UPSTREAM/{key}/after_{a.id}"}}
      - {id: b, http: {method: GET, url: "UPSTREAM/{key}/b"}}
      - {id: c, optional: true, timeout: 1, http: {method: GET, url: "UPSTREAM/{key}/c"}}
    reply: {found: ["{after_a.id}", "{b.id}", "{c.id}"]}
  zaps:
    description: For a test.
    deadline: 0.3
    parameters: *key
    steps:
      - {id: first, zap: "UPSTREAM/{key}/first"}
      - {id: second, zap: "UPSTREAM/{key}/second", with: {after: "{first.n}"}}
  ask_zap:
    description: For a test.
    deadline: 15
    parameters: *key
    steps:
      - {id: who, kind: lookup, optional: true, timeout: 0.5, zap: "UPSTREAM/{key}/who"}
      - http: "UPSTREAM/{key}/ticket"
  notify:
    description: For a test.
    wait_for_response: false
    parameters: *key
    zap: "UPSTREAM/{key}/notify"
  pay_and_notify:
    description: For a test.
    deadline: 15
    parameters: *key
    steps:
      - {id: pay, http: "UPSTREAM/{key}/pay"}
      - {tool: notify, with: {key: "{key}"}}
  book:
    description: For a test.
    deadline: 0.3
    lock: "Chair {key}"
    parameters: {key: string, who: string}
    steps:
      - {id: chair, http: {method: GET, url: "UPSTREAM/{key}/free"}}
      - {if: chair.taken, fail: "That time is taken, {who}."}
      - http: "UPSTREAM/{key}/book"
  hasty_hold:
    description: For a test.
    deadline: 15
    timeout: 1
    lock: "chair {key}"
    parameters: *key
    http: "UPSTREAM/{key}/hold"
  log_in:
    description: For a test.
    kind: lookup
    deadline: 15
    parameters: *key
    http: "UPSTREAM/{key}/log_in"
    remember: {session_token: token}
  refund:
    description: For a test.
    confirm: true
    prerequisites: [log_in]
    parameters: *key
    http: {url: "UPSTREAM/{key}/refund", headers: {X-Session: "{session_token}"}}
  refund_and_stamp:
    description: For a test.
    deadline: 15
    parameters: *key
    steps:
      - {tool: refund, with: &same {key: "{key}"}}
      - {tool: stamp, with: *same}
  log_in_and_refund:
    description: For a test.
    deadline: 15
    parameters: *key
    steps:
      - {tool: log_in, with: *same}
      - {tool: refund, with: *same}
  nested:
    description: For a test.
    deadline: 15
    parameters: *key
    steps:
      - {id: inner, tool: order, with: *same}
      - {id: mail, http: {url: "UPSTREAM/{key}/mail", body: {shipped: "{inner.id}"}}}
  visit:
    <<: &keyed {description: For a test., deadline: 15, parameters: *key}
    lock: "chair {key}"
    steps:
      - &free {id: chair, http: {method: GET, url: "UPSTREAM/{key}/free"}}
      - &taken {if: chair.taken, fail: That time is taken.}
      - {id: lead, http: "UPSTREAM/{key}/lead"}
      - &booking {id: booking, http: "UPSTREAM/{key}/book"}
      - {id: mail, http: "UPSTREAM/{key}/mail"}
  unlocked_visit:
    <<: *keyed
    parameters: {key: string, start: string}
    steps:
      - {id: chair, http: {method: GET, url: "UPSTREAM/{call_id}/free", query: {at: "{start}"}}}
      - *taken
      - {id: contact, http: {url: "UPSTREAM/{key}/contact", body: {}}}
      - *booking
  book_and_text:
    <<: *keyed
    steps:
      - *booking
      - {zap: "UPSTREAM/{key}/text", with: {text: "Booked {booking.id}"}}
  message:
    <<: *keyed
    steps:
      - &who {id: who, http: {method: GET, url: "UPSTREAM/{key}/who"}}
      - {id: ticket, optional: true, http: "UPSTREAM/{key}/ticket"}
      - {id: mail, optional: true, if: not ticket, http: "UPSTREAM/{key}/mail"}
    reply: "Thank you, {who.id}. It was passed on."
  bills:
    <<: *keyed
    steps:
      - &bills {id: bills, optional: true, http: {method: GET, url: "UPSTREAM/{key}/bills"}}
      - {id: log, optional: true, http: "UPSTREAM/{key}/log"}
    reply: "You owe {bills.id}."
  bills_as_data: {<<: *keyed, steps: [*who, *bills], reply: {owed: "{bills.id}"}}
  two_lookups:
    <<: *keyed
    steps:
      - *bills
      - {id: extra, optional: true, http: {method: GET, url: "UPSTREAM/{key}/extra"}}
  cancel:
    <<: *keyed
    steps:
      - *who
      - {if: who, http: "UPSTREAM/{key}/cancel"}
    reply: It is cancelled.
