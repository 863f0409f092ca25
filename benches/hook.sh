#!/bin/bash
# The hook in Bash that `cargo xtask bench` times, natively and in the sandbox.
set -euo pipefail

input=$(cat)
tool=$(echo "$input" | jq -r '.tool_name')
command=$(echo "$input" | jq -r '.tool_input.command // empty')
[ "$tool" = Bash ] || exit 0

for pattern in 'rm\s+-[a-z]*r[a-z]*f' 'git\s+push\s.*--force' 'git\s+reset\s+--hard' '(^|[ /])\.env\b'; do
  if echo "$command" | grep -qE "$pattern"; then
    echo "Blocked, since it matches $pattern" >&2
    exit 2
  fi
done
