//! Hooks in managed settings, as the manual deploys them. Each lab has an `/etc` of its own.

use serde_json::json;

use crate::client::Client;
use crate::every_agent::{exists, steps};
use crate::lab::Lab;

/// They stop a call though the project tries to switch hooks off, in the way that works on a user's.
fn managed_hooks_hold(client: Client, also: impl FnOnce(&Lab)) {
    let mut lab = Lab::bare_with(client);
    lab.own_etc = true;
    lab.write(
        "etc/passwd",
        format!("root:x:0:0::{}:/bin/bash\n", lab.text("home")),
    );
    lab.write("etc/hosts", "127.0.0.1 localhost\n");
    lab.hookwall(&["init", "--system", client.name()]);
    lab.write(
        "project/.claude/settings.json",
        r#"{"disableAllHooks": true}"#,
    );
    also(&lab);

    let calls = ["touch passed", "touch denied"].map(|line| client.shell(line));
    let session = steps(&lab, &calls, |index, _| {
        lab.probe(["pass", "deny"][index], "not today", "")
    });
    assert_eq!(
        ["passed", "denied"].map(|name| exists(&lab, name)),
        [true, false],
        "{session:?}"
    );
    lab.configure("");
    lab.hookwall(&["doctor", client.name()]);
}

#[test]
fn claude_code() {
    managed_hooks_hold(Client::ClaudeCode, |_| {});
}

#[test]
fn codex() {
    managed_hooks_hold(Client::Codex, |lab| {
        lab.write("etc/codex/requirements.toml", "[features]\nhooks = true");
        lab.write("project/.codex/config.toml", "[features]\nhooks = false");
        let trust = format!(
            "[projects.{}]\ntrust_level = 'trusted'",
            json!(lab.text("project"))
        );
        lab.write("home/.codex/config.toml", trust);
    });
}

#[test]
fn gemini() {
    managed_hooks_hold(Client::Gemini, |lab| {
        let file = "etc/gemini-cli/settings.json";
        lab.write(
            file,
            lab.read(file)
                .replacen('{', r#"{"hooksConfig": {"enabled": true},"#, 1),
        );
        lab.write(
            "project/.gemini/settings.json",
            r#"{"hooksConfig": {"enabled": false}}"#,
        );
    });
}

#[test]
fn copilot() {
    managed_hooks_hold(Client::Copilot, |lab| {
        // It does not start without them.
        let roots = "etc/ssl/certs/ca-certificates.crt";
        lab.write(roots, std::fs::read(format!("/{roots}")).unwrap());
    });
}

#[test]
fn opencode() {
    managed_hooks_hold(Client::Opencode, |lab| {
        lab.write(
            "etc/opencode/opencode.json",
            r#"{"plugin": ["file:///etc/opencode/plugins/hookwall.js"]}"#,
        );
    });
}
