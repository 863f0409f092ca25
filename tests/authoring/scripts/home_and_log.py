#!/usr/bin/env python3
"""Keeps tools out of ~/.ssh, logs every call, and takes a flag and a variable."""

import argparse
import json
import logging
import os
import sys
from datetime import datetime, timezone
from pathlib import Path

LOGS = Path.home() / ".claude" / "logs"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--strict", action="store_true")
    LOGS.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(filename=LOGS / "calls.log", level=logging.INFO)
    data = json.load(sys.stdin)
    logging.getLogger("hook").info("%s at %s", data["tool_name"], datetime.now(timezone.utc))

    path = Path(data["tool_input"].get("file_path", "/"))
    if path.is_relative_to(os.path.expanduser("~/.ssh")):
        output = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny" if parser.parse_args().strict else "ask",
            "permissionDecisionReason": f"{path.name} is a key; ask {os.getenv('OWNER', 'nobody')}",
        }
        print(json.dumps({"hookSpecificOutput": output}))


if __name__ == "__main__":
    main()
