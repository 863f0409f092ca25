//! Claude Code hook scripts, wrapped and unchanged.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use hookwall_tests::{Guest, NO_DEFAULTS, assert_contains, example, pre_tool_use};
use serde_json::{Value, json};

use crate::{Author, SHAPES, fixture};

const HOOKS: &str = "project/.claude/hooks";

/// A project whose settings have Claude Code run `script` at these events.
fn project(script: &str, source: &str, events: &[(&str, &str)]) -> Author {
    let author = Author::default();
    let command = format!(
        "{} \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/{script} --strict",
        interpreter(script)
    );
    let hooks = events.iter().map(|&(event, matcher)| {
        (
            event,
            json!([{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }]),
        )
    });
    let settings = json!({ "hooks": Value::from_iter(hooks) });
    author.write("project/.claude/settings.json", settings.to_string());
    author.write(&format!("{HOOKS}/{script}"), source);
    author
}

fn interpreter(script: &str) -> &str {
    if script.ends_with(".py") {
        "python3"
    } else {
        "node"
    }
}

fn calls(author: &Author) -> Vec<Value> {
    let shell = |line| ("Bash", json!({ "command": line }));
    let write = |path| {
        (
            "Write",
            json!({ "file_path": author.text(path), "content": "x" }),
        )
    };
    let calls = [
        shell("rm -rf büild 🗑"),
        shell("sudo make install"),
        shell("git push origin"),
        shell("npm publish"),
        shell("ls -l"),
        write("home/.ssh/id_ed25519"),
        write("project/Cargo.lock"),
        write("project/src/main.rs"),
        ("WebFetch", json!({ "url": "https://docs.example.com/a" })),
        (
            "WebFetch",
            json!({ "url": "https://user@EXAMPLE.org:8080/a?b" }),
        ),
    ];
    let payload = |(tool, input)| {
        let mut payload = pre_tool_use(tool, input);
        payload["cwd"] = author.text("project").into();
        payload
    };
    calls.map(payload).into()
}

/// What Claude Code makes of a hook's process: decision, reason, new input, context and warning.
fn interpret(author: &Author, command: &mut Command) -> [Value; 5] {
    command
        .env("HOME", author.path("home"))
        .env("CLAUDE_PROJECT_DIR", author.path("project"));
    command
        .current_dir(author.path("project"))
        .stdin(File::open(author.path("payload.json")).unwrap());
    let output = command.output().unwrap();
    let answer = match output.status.code() {
        Some(0) => serde_json::from_slice(&output.stdout).unwrap_or_default(),
        Some(2) => {
            json!({ "decision": "block", "reason": String::from_utf8(output.stderr).unwrap().trim() })
        }
        _ => panic!("{output:?}"),
    };
    let specific = &answer["hookSpecificOutput"];
    let (decision, reason) = match answer["decision"] == "block" {
        true => (&json!("deny"), &answer["reason"]),
        false => (
            &specific["permissionDecision"],
            &specific["permissionDecisionReason"],
        ),
    };
    // hookwall prefixes the plugin's name, and supplies a reason where the script gave none.
    let reason = reason
        .as_str()
        .map(|reason| reason.trim_start_matches("hookwall (hook): "));
    let reason = json!(reason.filter(|reason| !reason.ends_with("gave no reason.")));
    let warning = answer["systemMessage"]
        .as_str()
        .map(|text| text.trim_start_matches("hookwall (hook): "));
    [
        decision,
        &reason,
        &specific["updatedInput"],
        &specific["additionalContext"],
        &json!(warning),
    ]
    .map(Value::clone)
}

/// Asserts that the script answers the same natively and wrapped, with the grants that `build`
/// found. Returns the audit log.
fn answers_as_native(script: &str) -> String {
    let author = project(
        script,
        &fixture(&format!("scripts/{script}")),
        &[("PreToolUse", "")],
    );
    for helper in ["lib/__init__.py", "lib/rules.py", "lib/git.cjs"] {
        author.write(
            &format!("{HOOKS}/{helper}"),
            fixture(&format!("scripts/{helper}")),
        );
    }
    author.write("project/.git/HEAD", "ref: refs/heads/main\n");
    author.write(
        "project/.claude/rules.json",
        r#"[{"glob": "*.lock", "why": "Généré"}]"#,
    );
    author.configure(NO_DEFAULTS);

    let built = author.hookwall(HOOKS, &["build", script, "-o", "hook.wasm"]);
    assert!(
        !built.contains("will fail") && !built.contains("**"),
        "{built}"
    );
    let (home, settings) = (
        author.text("home/.hookwall"),
        r#"{"env": {"OWNER": "ops"}}"#,
    );
    author.hookwall(
        HOOKS,
        &[
            "add",
            "--home",
            &home,
            "--yes",
            "--name",
            "hook",
            "--settings",
            settings,
            "hook.wasm",
        ],
    );

    let mut decisions = Vec::new();
    for payload in calls(&author) {
        author.write("payload.json", payload.to_string());
        let mut native = Command::new(interpreter(script));
        native
            .arg(author.path(HOOKS).join(script))
            .arg("--strict")
            .env("OWNER", "ops");
        let mut wrapped = author.program("project");
        wrapped.args(["hook", "claude-code", "pre-tool-use", "--home", &home]);
        let expected = interpret(&author, &mut native);
        assert_eq!(interpret(&author, &mut wrapped), expected, "{payload}");
        decisions.push(expected[0].clone());
    }
    assert!(decisions.iter().any(Value::is_null) && decisions.iter().any(Value::is_string));
    author.read("home/.hookwall/audit.jsonl")
}

#[test]
#[ignore = "slow: in the full tier"]
fn python_with_stdin_alone() {
    assert_contains!(answers_as_native("stdin_only.py"), "Careful with sudo");
}

#[test]
#[ignore = "slow: in the full tier"]
fn python_with_home_a_flag_and_a_log() {
    assert_contains!(
        answers_as_native("home_and_log.py"),
        "calls.log: INFO:hook:Bash at 20"
    );
}

#[test]
#[ignore = "slow: in the full tier"]
fn python_with_a_helper_and_a_file_of_rules() {
    answers_as_native("rules_file.py");
}

#[test]
#[ignore = "slow: in the full tier"]
fn python_with_the_git_branch() {
    answers_as_native("branch.py");
}

#[test]
#[ignore = "slow: in the full tier"]
fn node_with_events_on_stdin() {
    assert_contains!(answers_as_native("events.cjs"), "Careful with sudo");
}

#[test]
fn node_with_for_await_a_file_of_rules_and_a_log() {
    assert_contains!(answers_as_native("for_await.mjs"), "calls.log: Bash at 20");
}

#[test]
#[ignore = "slow: in the full tier"]
fn node_with_a_helper_and_the_git_branch() {
    answers_as_native("branch.cjs");
}

#[test]
#[ignore = "slow: in the full tier"]
fn node_with_lines_and_a_race() {
    answers_as_native("lines.cjs");
}

fn puppet(script: &str) -> String {
    let tools = "Bash|Read|Write|Grep|mcp__.*";
    let events = ["PreToolUse", "PermissionRequest", "PostToolUse"].map(|event| (event, tools));
    let events = [&events[..], &[("UserPromptSubmit", ""), ("Stop", "")]].concat();
    let author = project(script, &fixture(&format!("puppet/{script}")), &events);
    author.write("project/cases.toml", fixture("puppet/cases.toml"));
    let built = author.hookwall("project", &["build", &format!(".claude/hooks/{script}")]);
    assert!(
        author
            .test("project", &["--plugin", ".claude/hooks/puppet.wasm"])
            .len()
            > 100
    );

    let (preview, _) = built.split_once("Built").unwrap();
    assert_contains!(
        preview,
        "PreToolUse, for Bash|Read|Write|Grep|mcp__.*, with --strict",
        "would start a process",
        "would use the network",
        "would start a thread",
        "would change a file",
        "goes to the audit record"
    );
    preview.into()
}

#[test]
fn every_answer_and_every_attempt_in_python() {
    assert_contains!(puppet("puppet.py"), "`subprocess.check_output`");
}

#[test]
fn every_answer_and_every_attempt_in_node() {
    assert_contains!(
        puppet("puppet.cjs"),
        "`execSync` would start a process",
        "`process.getuid` is not in the sandbox"
    );
}

#[test]
#[ignore = "slow: in the full tier"]
fn a_script_as_people_save_it_is_the_same_script() {
    let source =
        "#!/usr/bin/env node\nfor (word of ['no']) console.error(word);\nprocess.exit(2);\n";
    let author = Author::default();
    author.write("project/package.json", r#"{"sideEffects": false}"#);
    author.write(
        "project/cases.toml",
        "case = [{ shell = 'ls', verdict = 'deny', reason = 'no' }]",
    );
    for (name, source) in [
        ("my hook", source.into()),
        (
            "hook.js",
            format!("\u{feff}{}", source.replace('\n', "\r\n")),
        ),
    ] {
        author.write(&format!("project/{name}"), source);
        assert_eq!(author.test("project", &["--plugin", name]).len(), SHAPES);
    }
    assert!(!author.path("project/hook.wasm").exists());
    let refusal = author.refused("project", &["build", "hook.js", "-o", "hook.js"]);
    assert_contains!(refusal, "is no earlier build");
    assert_contains!(author.read("project/hook.js"), "process.exit");
}

#[test]
#[ignore = "slow: in the full tier"]
fn the_manuals_script_moves_as_the_manual_says() {
    let author = project(
        "protect.py",
        &example("guide/moving.md", "python"),
        &[("PreToolUse", "Edit|Write")],
    );
    let console = example("guide/moving.md", "console");
    let built = author.hookwall("project", &["build", ".claude/hooks/protect.py"]);
    for line in console
        .lines()
        .skip(1)
        .filter(|line| !line.contains("size"))
    {
        assert_contains!(built.replace(", with --strict", ""), line);
    }
    author.write("project/cases.toml", example("guide/moving.md", "toml"));
    assert_eq!(
        author
            .test("project", &["--plugin", ".claude/hooks/protect.wasm"])
            .len(),
        2 * SHAPES
    );
}

#[test]
#[ignore = "slow: in the full tier"]
fn a_scripts_hooks_run_in_the_order_of_the_settings() {
    let source = "import sys\nprint(sys.argv[1], file=sys.stderr)\nsys.exit(2)";
    let author = project("hook.py", source, &[]);
    let hooks = ["first", "b", "c", "d", "e", "f", "g", "h"].map(|word| {
        let command = format!("python3 \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/hook.py {word}");
        json!({ "type": "command", "command": command })
    });
    let settings = json!({ "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": hooks }] } });
    author.write("project/.claude/settings.json", settings.to_string());
    let cases = "case = [{ shell = 'ls', verdict = 'deny', reason = 'first' }, { tool = 'mcp__db__list', input = {}, verdict = 'pass' }]";
    author.write("project/cases.toml", cases);
    let results = author.test("project", &["--plugin", ".claude/hooks/hook.py"]);
    assert!(results.len() > SHAPES);
}

#[test]
#[ignore = "slow: in the full tier"]
fn a_guard_that_happens_to_say_an_events_name_still_guards_the_gate() {
    let author = Author::default();
    let source = "if (JSON.parse(require('fs').readFileSync(0)).tool_input?.command === 'halt') {
        console.error('Stop');
        process.exit(2);
    }";
    author.write("project/hook.js", source);
    let cases = "case = [{ shell = 'halt', verdict = 'deny' }, { shell = 'ls', verdict = 'pass' }]";
    author.write("project/cases.toml", cases);
    assert_eq!(
        author.test("project", &["--plugin", "hook.js"]).len(),
        2 * SHAPES
    );
}

#[test]
#[ignore = "slow: in the full tier"]
fn a_hook_for_edits_alone_sees_every_other_agents_writes() {
    for (script, source) in [
        (
            "edits.py",
            "import json, sys\nsys.exit(2 * ('x' in json.load(sys.stdin)['tool_input']['new_string']))",
        ),
        (
            "edits.cjs",
            "process.exit(2 * JSON.parse(require('fs').readFileSync(0)).tool_input.new_string.includes('x'))",
        ),
    ] {
        let author = project(script, source, &[("PreToolUse", "Edit")]);
        let cases = "case = [
            { agent = 'codex', write = 'a', text = 'x', verdict = 'deny' },
            { agent = 'codex', write = 'a', text = 'y', verdict = 'pass' },
            { agent = 'claude-code', write = 'a', text = 'x', verdict = 'pass' },
        ]";
        author.write("project/cases.toml", cases);
        assert_eq!(
            author
                .test("project", &["--plugin", &format!(".claude/hooks/{script}")])
                .len(),
            3
        );
    }
}

#[test]
#[ignore = "slow: in the full tier"]
fn a_script_outside_any_project_names_its_folder_only_to_read_files_there() {
    let author = Author::default();
    author.write("project/lib/rules.py", "");
    author.write("project/lib/rules.cjs", "module.exports = __filename;");
    author.write("project/lib/rules.txt", "from the file");
    let build = |script: &str, source: &str| {
        author.write(&format!("project/{script}"), source);
        author.hookwall("project", &["build", script])
    };
    build("a.py", "import lib.rules\nprint(__file__)");
    author.assert_no_paths("project/a.wasm", &[]);
    let deny = |reason: &str| format!("console.error({reason}); process.exit(2);");
    build("b.cjs", &deny("require('./lib/rules.cjs')"));
    author.assert_no_paths("project/b.wasm", &[]);
    let run = ["run", "--shell", "ls", "--plugin", "b.wasm"];
    assert_contains!(author.refused("project", &run), ": /hook/lib/rules.cjs");

    let read = "require('fs').readFileSync(`${__dirname}/lib/rules.txt`, 'utf8')";
    let grant = format!("read={}", author.text("project/lib/rules.txt"));
    assert_contains!(build("b.cjs", &deny(read)), &grant);
    let granted = [&run[..], &["--grant", &grant]].concat();
    assert_contains!(author.refused("project", &granted), "from the file");
}

#[test]
fn build_overwrites_another_plugin_only_by_force() {
    let author = Author::default();
    author.write("project/a.cjs", "process.exit(0);");
    let theirs = Guest::new().asking("theirs", json!({})).pass();
    let file = author.write("project/out.wasm", &theirs);
    let build = ["build", "a.cjs", "-o", "out.wasm", "--force"];
    assert_contains!(author.refused("project", &build[..4]), "--force");
    assert_eq!(fs::read(&file).unwrap(), theirs);

    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    author.hookwall("project", &build);
    author.hookwall("project", &build[..4]);
    assert_ne!(fs::read(&file).unwrap(), theirs);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
