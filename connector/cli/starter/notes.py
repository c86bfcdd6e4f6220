"""Two Python tools that keep files on this machine: a silent save, and a background job.

Try one: connector try save_note "note=Has two cats" --run
"""

import json
import os
import threading
from datetime import UTC, datetime
from pathlib import Path

from connector import Call, tool

FOLDER = Path(os.environ.get("CONNECTOR_HOME") or ".connector") / "notes"
NOTES = FOLDER / "notes.jsonl"
LOCK = threading.Lock()  # The worker runs several calls at once.


@tool(reaction="listens", progress_messages={"failure": [{"text": "I couldn't save that."}]})
def save_note(note: str, call: Call) -> str:
    """Note something that the caller said, without interrupting them.

    Args:
        note: What the team should know, in one sentence.
    """
    entry = {"time": datetime.now(UTC).isoformat(), "call_id": call.id, "note": note}
    FOLDER.mkdir(0o700, parents=True, exist_ok=True)
    with LOCK, NOTES.open("a", encoding="utf-8") as file:
        file.write(json.dumps(entry) + "\n")
    return "The note is saved."


@tool(wait_for_response=False, idempotent=True)
def write_summary(summary: str, call: Call) -> dict[str, str | int]:
    """Write up the call for the team, with its notes. Use it as the call ends.

    Args:
        summary: What the caller wanted, and what was agreed.
    """
    FOLDER.mkdir(0o700, parents=True, exist_ok=True)
    with LOCK, NOTES.open("a+", encoding="utf-8") as file:
        file.seek(0)
        entries = map(json.loads, file)
        notes = [f"- {each['note']}" for each in entries if call.id and each["call_id"] == call.id]
    lines = [f"Call from {call.caller or 'an unknown number'}", "", summary, "", *notes]
    # A retry has the same run id, so it rewrites one file. That makes the tool idempotent.
    report = FOLDER / f"{call.run_id}.txt"
    report.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return {"file": str(report), "notes": len(notes)}
