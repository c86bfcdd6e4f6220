tools:
  lookup:
    description: Look up an order by its number.
    kind: lookup
    parameters:
      order_id: {type: string, description: The order number.}
    reply: Order {order_id} has shipped.

  action:
    description: Ship an order.
    deadline: 25
    parameters:
      order_id: {type: string, description: The order number.}
    reply: Order {order_id} has shipped.

  http_lookup:
    description: Look up an order in a slow system.
    kind: lookup
    deadline: 25
    parameters:
      order_id: {type: string, description: The order number.}
    http:
      method: GET
      url: "{secrets.UPSTREAM}/orders/{order_id}"
      pick: summary

  http_action:
    description: Ship an order in a slow system.
    deadline: 25
    parameters:
      order_id: {type: string, description: The order number.}
    http:
      method: POST
      url: "{secrets.UPSTREAM}/orders/{order_id}"
      pick: summary

  three_lookups:
    description: Look up an order in three slow systems.
    deadline: 25
    parameters:
      order_id: {type: string, description: The order number.}
    steps:
      - http: &order {method: GET, url: "{secrets.UPSTREAM}/orders/{order_id}", pick: summary}
      - http: *order
      - http: *order

  slow_lookup: &slow
    description: Look up an order in a very slow system.
    kind: lookup
    parameters:
      order_id: {type: string, description: The order number.}
    http:
      method: GET
      url: "{secrets.UPSTREAM}/slow/{order_id}"
    progress_messages:
      delayed: [{text: "Order {order_id} is taking a moment."}]

  slow_action:
    <<: *slow
    kind: action
