#!/usr/bin/env python3
"""No pushes from main, a dry run for `npm publish`, and no prompt for `ls`."""

import json
import os
import shlex
import sys


def answer(**fields):
    json.dump({"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}, sys.stdout)


tool_input = json.loads(sys.stdin.buffer.read())["tool_input"]
words = shlex.split(tool_input.get("command", ""))
with open(os.path.join(os.environ["CLAUDE_PROJECT_DIR"], ".git", "HEAD")) as head:
    branch = head.read().strip().rpartition("/")[2]

if words[:2] == ["git", "push"] and branch == "main":
    answer(permissionDecision="deny")
elif words == ["npm", "publish"]:
    answer(updatedInput={"command": "npm publish --dry-run"})
elif words[:1] == ["ls"]:
    answer(permissionDecision="allow", permissionDecisionReason="It only lists")
