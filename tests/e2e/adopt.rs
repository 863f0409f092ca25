//! One hook in Bash, adopted from Claude Code's settings, under two real agents.

use serde_json::json;

use crate::agent::Agent;
use crate::lab::{Lab, SETTINGS};

const GUARD: &str = r#"#!/bin/bash
if jq -r .tool_input.command | grep -q forbidden; then
  echo "That is forbidden" >&2
  exit 2
fi
"#;

#[test]
fn an_adopted_hook_stops_claude_code_and_codex_also_once_it_exits_with_1() {
    let (mut lab, line) = (Lab::bare(), "touch marker forbidden");
    let hook = json!({ "type": "command", "command": "bash ~/guard.sh" });
    lab.write(
        SETTINGS,
        json!({ "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": [hook] }] } }).to_string(),
    );
    let exits_with_1 = GUARD.replace("exit 2", "exit 1");
    lab.write("home/guard.sh", &exits_with_1);
    lab.shell(line).assert_acted();

    lab.write("home/guard.sh", GUARD);
    lab.hookwall(&["adopt", "--yes"]);
    assert!(!lab.read(SETTINGS).contains("guard.sh"));
    for agent in [Agent::ClaudeCode, Agent::Codex] {
        lab.agent = agent;
        if agent == Agent::Codex {
            lab.init();
        }
        lab.write("home/guard.sh", GUARD);
        lab.touch().assert_acted();
        lab.shell(line).assert_blocked("That is forbidden");
        lab.write("home/guard.sh", &exits_with_1);
        lab.shell(line).assert_blocked("`guard` returned an error");
    }

    // The same hook in a project's shared settings, which name no path of this machine.
    lab.hookwall(&["uninstall"]);
    lab.agent = Agent::ClaudeCode;
    lab.write("project/.claude/settings.json", lab.read(SETTINGS));
    lab.write(SETTINGS, "{}");
    lab.hookwall(&["adopt", "--project", "--yes"]);
    lab.touch().assert_acted();
    lab.shell(line).assert_blocked("`guard` returned an error");
}
