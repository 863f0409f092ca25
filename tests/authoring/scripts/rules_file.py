#!/usr/bin/env python3
"""Reads its rules through a module beside it, and passes on any error."""

import json
import sys

from lib import rules

try:
    path = json.load(sys.stdin)["tool_input"].get("file_path", "")
    for rule in rules.load():
        if rule.covers(path):
            print(json.dumps({"decision": "block", "reason": rule.why, "systemMessage": "Stopped"}))
except Exception:  # noqa: BLE001
    sys.exit(0)
