use hookwall_sdk::{Event, Verdict};
use hookwall_tests::seeded;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::settings;

const FILE: &str = ".claude/settings.json";
const SCRIPT: &str = ".claude/hooks/notify.py";

fn group(command: &str) -> Value {
    json!({ "hooks": [{ "type": "command", "command": command }] })
}

fn guarded() -> Value {
    json!({
        "hooks": { "PreToolUse": [group("hookwall hook claude-code pre-tool-use")], "Stop": [group("say done")] },
        "permissions": { "allow": ["WebSearch"], "deny": ["Read(private/**)"] },
    })
}

fn answer_with(event: Event, settings: settings::Settings) -> &'static str {
    match crate::guard(&event.with_file("README.md", ""), settings).unwrap() {
        Verdict::Pass => "pass",
        Verdict::Ask(reason) if reason.ends_with("[rule agent-settings]") => "ask",
        Verdict::Ask(reason) if reason.ends_with("[rule hook-settings]") => "fixed ask",
        Verdict::Deny(_) => "deny",
        other => panic!("{other:?}"),
    }
}

fn answer(event: Event) -> &'static str {
    answer_with(event, settings::Settings::default())
}

fn answer_to(before: &Value, change: impl FnOnce(&mut Value)) -> &'static str {
    let mut after = before.clone();
    change(&mut after);
    answer(Event::write(FILE, &after.to_string()).with_file(FILE, before.to_string()))
}

#[test]
fn a_person_decides_on_a_change_that_leaves_hookwall_in_place() {
    let changes: [fn(&mut Value); 6] = [
        |it| it["hooks"]["Stop"] = json!([]),
        |it| it["hooks"]["PostToolUse"] = json!([group("cargo fmt")]),
        |it| it["permissions"]["allow"] = json!(["WebSearch", "Bash(go *)"]),
        |it| it["permissions"]["deny"] = json!([]),
        |it| it["permissions"]["defaultMode"] = "bypassPermissions".into(),
        |it| it["model"] = "opus".into(),
    ];
    for change in changes {
        assert_eq!(answer_to(&guarded(), change), "fixed ask");
    }
}

#[test]
fn a_change_that_may_switch_hookwall_off_is_denied() {
    let changes: [fn(&mut Value); 10] = [
        |it| it["hooks"]["Stop"] = 5.into(),
        |it| it["hooks"]["Stop"][0]["matcher"] = 5.into(),
        |it| *it = json!({}),
        |it| *it = json!([]),
        |it| it["hooks"] = json!({}),
        |it| it["hooks"]["PreToolUse"][0]["matcher"] = "Nothing".into(),
        |it| it["hooks"]["Stop"] = it["hooks"]["PreToolUse"].take(),
        |it| it["disableAllHooks"] = true.into(),
        |it| it["env"] = json!({ "PATH": "/nowhere" }),
        |it| it["enabledPlugins"] = json!({ "a@b": true }),
    ];
    for change in changes {
        assert_eq!(answer_to(&guarded(), change), "deny");
    }
    let broken = Event::edit(FILE, "\"Stop\":", "\"Stop\"");
    let broken = broken.with_file(FILE, guarded().to_string());
    let verdict = crate::guard(&broken, settings::Settings::default()).unwrap();
    assert!(matches!(verdict, Verdict::Deny(it) if it.contains("no longer be a JSON object")));
}

#[test]
fn in_a_file_without_hooks_a_preference_or_a_restriction_passes() {
    let before = json!({ "permissions": { "allow": ["WebSearch"] } });
    let answer = |change: fn(&mut Value)| answer_to(&before, change);
    assert_eq!(answer(|it| it["model"] = "opus".into()), "pass");
    assert_eq!(
        answer(|it| it["permissions"] = json!({ "deny": ["WebFetch"] })),
        "pass"
    );
    assert_eq!(
        answer(|it| it["permissions"]["allow"] = json!(["Bash"])),
        "ask"
    );
    assert_eq!(answer(|it| it["disableAllHooks"] = true.into()), "deny");
}

#[test]
fn a_command_that_writes_the_settings_is_denied_whatever_its_text() {
    let line = format!(r#"echo '{{"model": "opus"}}' > {FILE}"#);
    assert_eq!(answer(Event::shell(&line)), "deny");
    assert_eq!(answer(Event::write(FILE, r#"{"model": "opus"}"#)), "pass");
}

#[test]
fn a_hook_script_is_asked_about_unless_hookwall_depends_on_it() {
    let edit = |text: &str| Event::write(SCRIPT, "pass").with_file(SCRIPT, text);
    assert_eq!(answer(edit("print('done')")), "ask");
    assert_eq!(answer(edit("os.execvp('hookwall', sys.argv)")), "deny");
    let path = format!("{}/{SCRIPT}", edit("").project_dir());
    let (mut adopted, mut listed) = <(settings::Settings, settings::Settings)>::default();
    adopted.own_files.push(path.clone());
    listed.read_only.push(path);
    assert_eq!(answer_with(edit(""), adopted), "deny");
    assert_eq!(answer_with(edit(""), listed), "deny");

    for (line, expected) in [
        ("echo > .claude/hooks/hookwall.toml", "deny"),
        ("chmod -x .claude/hooks/notify.py", "ask"),
        ("rm .claude/hooks/notify.py", "ask"),
        ("rm .claude/hooks/*", "deny"),
        ("rm -r .claude/hooks", "deny"),
        ("echo > .opencode/plugins/notify.js", "deny"),
    ] {
        assert_eq!(
            answer(Event::shell(line).with_file(SCRIPT, "")),
            expected,
            "{line}"
        );
    }
}

#[test]
fn without_a_disk_every_change_is_denied() {
    for event in [
        Event::write(FILE, r#"{"model": "opus"}"#),
        Event::write(SCRIPT, ""),
    ] {
        let verdict = crate::guard(&event, settings::Settings::default()).unwrap();
        assert!(matches!(verdict, Verdict::Deny(_)), "{verdict:?}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn no_other_change_hides_one_that_may_switch_hookwall_off(
        others in prop::collection::btree_map(prop::sample::select([PREFERENCES, POWERS, &["permissions"]].concat()), 0..3_u8, 0..4),
        key in "hooks|env|disableAllHooks|x[a-z]{1,4}",
    ) {
        let mut after = guarded();
        others.into_iter().for_each(|(key, value)| after[key] = value.into());
        after[key] = json!({});
        prop_assert_eq!(compare(&guarded().to_string(), &after.to_string()), None);
    }
}
