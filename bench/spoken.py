"""Measures how spoken values are read: `python -m bench.spoken CASES.jsonl`.

Each line has `type`, `text`, `lang`, `region`, `now` (in UTC) and `want`, the list of right values.
"""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any, TextIO

import click

from connector.settings import Settings
from connector.tools.definition.building import build_tool
from connector.tools.tool import Origin

COMPARED_CHARACTERS = {"time": len("14:30"), "datetime": len("2027-03-09T14:30")}


def read(case: dict[str, Any]) -> Any:
    """The cleaned value, with times cut to the minute. None when the agent is told to ask."""
    source = {"description": "A tool.", "reply": "Done.", "timezone": "UTC"}
    definition = {**source, "region": case["region"], "parameters": {"it": case["type"]}}
    tool = build_tool("measure", definition, origin=Origin.FILE, settings=Settings())
    now = datetime.fromisoformat(case["now"]).replace(tzinfo=UTC)
    value = tool.parameters.clean({"it": case["text"]}, {}, now).values.get("it")
    return value[: COMPARED_CHARACTERS.get(case["type"])] if isinstance(value, str) else value


def judge(value: Any, wanted: list[Any]) -> str:
    if value is None:
        return "refused" if "ASK" in wanted else "asked"
    return "read" if value in wanted else "wrong"


@click.command(help=__doc__)
@click.argument("cases", type=click.File(encoding="utf-8"))
@click.option("--show", type=click.Choice(["wrong", "asked"]), multiple=True, help="List these.")
def main(cases: TextIO, show: tuple[str, ...]) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for case in (json.loads(line) for line in cases if line.strip()):
        value = read(case)
        verdict = judge(value, case["want"])
        for group in ("all", case["lang"], f"{case['lang']} {case['type']}"):
            counts[group][verdict] += 1
        if verdict in show:
            click.echo(f"{verdict} {case['lang']} {case['text']!r}: {value}, not {case['want']}")
    if not counts:
        raise click.ClickException("The file has no cases.")
    click.echo(f"{'':12} cases   read  rightly refused  asked  wrong")
    for group, count in sorted(counts.items()):
        read_share, refused, asked, wrong = (
            count[verdict] / count.total() for verdict in ("read", "refused", "asked", "wrong")
        )
        click.echo(
            f"{group:12} {count.total():5} {read_share:6.1%} {refused:16.1%} {asked:6.1%} "
            f"{wrong:6.2%} ({count['wrong']})"
        )


if __name__ == "__main__":
    main()
