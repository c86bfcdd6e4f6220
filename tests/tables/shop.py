"""A business with a price list in a file, and customers that are filled from outside."""

import msgspec

TOOLS = """
tables:
  prices: {file: prices.csv, key: service}
  customers: {key: phone}
tools:
  price:
    description: Look up a price.
    parameters: {service: string}
    table: {name: prices, search: "{service}", columns: [service, price]}
  by_code:
    description: Look up a code.
    parameters: {code: {required: false}, group: {required: false}}
    table: {name: prices, where: {code: "{code}", group: "{group}"}, columns: [code], limit: 2}
  boston:
    description: A fixed value.
    table: {name: prices, where: {code: 02134}, columns: service, limit: 1}
  in_group:
    description: Search one group.
    parameters: {service: string, group: string}
    table: {name: prices, search: "{service}", where: {group: "{group}"}, columns: [code]}
  who:
    description: Who is calling.
    table: {name: customers, where: {phone: "{caller}"}, limit: 1}
    remember: {customer: name}
  quote:
    description: Greet and quote.
    parameters: {service: string}
    steps:
      - {id: who, table: {name: customers, where: {phone: "{caller}"}, limit: 1}}
      - {id: found, table: {name: prices, search: "{service}"}}
    reply: "{who.name}, that is {found[0].price}."
"""
PRICES = (
    "Service,Price,Code,Group\nTeeth whitening,$300,02134,Cosmetic\nRoot canal,$900,R1,Surgery\n"
    + "".join(f"Item {number},${number},X{number},Café\n" for number in range(155))
)
FILES = {"shop.yaml": TOOLS, "prices.csv": PRICES}


def ask(client, tool, caller=None, **arguments):
    """The run that a call of the tool made."""
    return client.finished(client.call(tool, {**arguments, "caller": caller}))


def result(client, tool, caller=None, **arguments):
    outcome = ask(client, tool, caller, **arguments).outcome
    assert outcome.status == "succeeded", outcome
    return msgspec.to_builtins(outcome.data)
