//! One script under Claude Code, as a native hook and wrapped.

use std::fs;

use hookwall_tests::assert_contains;
use serde_json::json;

use crate::lab::{KIT, Lab, SETTINGS};

#[test]
fn a_script_without_its_package_lets_the_call_through_natively_and_blocks_it_wrapped() {
    let lab = Lab::bare();
    lab.write(
        "home/hook.py",
        include_str!("../authoring/scripts/needs_a_package.py"),
    );
    let command = "python3 ~/hook.py 2> ~/complaint";
    let hooks = json!([{ "hooks": [{ "type": "command", "command": command }] }]);
    lab.write(
        SETTINGS,
        json!({ "hooks": { "PreToolUse": hooks } }).to_string(),
    );
    lab.touch().assert_acted();
    assert_contains!(lab.read("home/complaint"), "is not installed");

    fs::remove_file(lab.path(SETTINGS)).unwrap();
    lab.hookwall(&["init", "claude-code"]);
    lab.hookwall(&["add", KIT.join("needs_a_package.wasm").to_str().unwrap()]);
    lab.touch()
        .assert_blocked("the plugin `needs_a_package` returned an error");
    assert_contains!(
        lab.read("home/.hookwall/audit.jsonl"),
        "is not installed",
        "exited with 1"
    );
}
