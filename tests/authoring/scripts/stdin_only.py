#!/usr/bin/env python3
"""Regular expressions and exit 2. It echoes the payload, and warns on stderr with exit 0."""

import json
import re
import sys

raw = sys.stdin.read()
command = json.loads(raw).get("tool_input", {}).get("command", "")
if re.search(r"\brm\s+-\w*[rf]", command):
    print(f"BLOCKED: {command}", file=sys.stderr)
    sys.exit(2)
if "sudo" in command:
    print("Careful with sudo", file=sys.stderr)
print(raw)
