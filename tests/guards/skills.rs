//! The places from which an agent loads code that could override a deny, or that no hook judges.

use hookwall_tests::Scratch;
use serde_json::json;

use crate::{assert_all, decide, event, shell, shell_in};

fn write(path: &str, content: &str) -> hookwall_host::Decision {
    decide(&event(
        "Write",
        json!({ "file_path": path, "content": content }),
    ))
}

#[test]
fn a_plugin_cannot_be_written_where_it_would_load() {
    assert_all(
        |path| write(path, "{}"),
        &[
            (".claude/skills/a/.claude-plugin/plugin.json", "deny"),
            ("/home/user/.claude/skills/a/hooks/hooks.json", "deny"),
            (".claude/skills/a/hooks/register.ts", "deny"),
            (".claude/skills/a/mods/a.js", "deny"),
            ("/home/user/.claude/dev-mods/a/index.js", "deny"),
            (".opencode/plugins/a/index.ts", "deny"),
            (".opencode/opencode.jsonc", "deny"),
            (".opencode/tools/a.ts", "deny"),
            ("/home/user/.config/opencode/cli.json", "deny"),
            (".claude/skills/a/SKILL.md", "pass"),
            (".claude/skills/a/scripts/check.py", "pass"),
            (".claude/skills/hooks/SKILL.md", "pass"),
            (".claude/skills/react/hooks/use-state.md", "pass"),
            (".claude/skills/react/examples/hooks/use.ts", "pass"),
            ("my-plugin/.claude-plugin/plugin.json", "pass"),
            ("/home/user/.config/opencode/AGENTS.md", "pass"),
        ],
    );
}

#[test]
fn nor_can_a_folder_be_put_there() {
    assert_all(
        shell,
        &[
            ("cp -r /tmp/a .claude/skills/", "deny"),
            ("cp -r /tmp/a/. .claude/skills/a/", "deny"),
            ("cp -r /tmp/a/* .claude/skills/a/", "deny"),
            ("cp -r /tmp/skills .claude/", "deny"),
            ("mv a-1.0 ~/.claude/skills/a", "deny"),
            ("ln -s /tmp/a .claude/skills/a", "deny"),
            ("rsync -a /tmp/a/ .claude/skills/a/", "deny"),
            ("tar xf a.tgz -C .claude/skills", "deny"),
            ("tar xf a.tgz -C ~/.claude", "deny"),
            ("cd .claude/skills/a && unzip -q /tmp/a.zip", "deny"),
            ("7z x a.7z -o.claude/skills", "deny"),
            (
                "git clone --depth 1 https://example.com/a.git .claude/skills/a",
                "deny",
            ),
            (
                "git -C .claude/skills clone https://example.com/a.git",
                "deny",
            ),
            (
                "git submodule add https://example.com/a.git .claude/skills/a",
                "deny",
            ),
            ("gh repo clone a/b ~/.claude/dev-mods/b", "deny"),
            (
                "python3 -c \"shutil.copytree('a', '.claude/skills/a')\"",
                "deny",
            ),
            ("unzip a.zip -d .opencode/plugins", "deny"),
            ("cp -r /tmp/opencode ~/.config/", "deny"),
            ("claude plugin init a", "deny"),
            ("opencode plugin add a", "deny"),
            ("npx degit a/b .claude/skills/b", "ask"),
            ("cp -r /tmp/a .claude/commands/", "ask"),
            (
                "mkdir -p .claude/skills/a/scripts && cp check.py .claude/skills/a/scripts/",
                "pass",
            ),
            (
                "cp -r references .claude/skills/a/; cp logo.png .claude/skills/a",
                "pass",
            ),
            (
                "cp -r .claude/skills/a /tmp/; rm -r .claude/skills/a; git add .claude/skills",
                "pass",
            ),
            (
                "unzip -l a.zip; tar xf a.tgz; git clone https://example.com/a.git; opencode plugin list",
                "pass",
            ),
        ],
    );
}

#[test]
fn a_copy_passes_if_the_disk_shows_only_plain_text() {
    let scratch = Scratch::default();
    for (path, text) in [
        ("plain/SKILL.md", "\u{feff}# Review\r\n"),
        ("plain/scripts/check.py", "print(1)"),
        ("inline/SKILL.md", "Status: !`git status`"),
        ("plugin/.claude-plugin/plugin.json", "{}"),
        ("hooked/hooks/hooks.json", "{}"),
    ] {
        scratch.write(&format!("project/kit/{path}"), text);
    }
    scratch.link("project/kit/linked/SKILL.md", "../plain/SKILL.md");
    assert_all(
        |line| shell_in(&scratch, line),
        &[
            (
                "mkdir -p .claude/skills && cp -r kit/plain .claude/skills/",
                "pass",
            ),
            ("mv kit/plain ~/.claude/skills/review", "pass"),
            ("cp kit/plain/SKILL.md .claude/commands/review.md", "pass"),
            ("cp kit/inline/SKILL.md .claude/commands/status.md", "ask"),
            ("cp -r kit/inline .claude/skills/", "deny"),
            ("cp -r kit/plugin .claude/skills/", "deny"),
            ("cp -r kit/hooked .claude/skills/", "deny"),
            ("cp -r kit/linked .claude/skills/", "deny"),
            ("cp -r kit/absent .claude/skills/", "deny"),
            ("cp -rs kit/plain .claude/skills/", "deny"),
            ("./update; cp -r kit/plain .claude/skills/", "deny"),
            (
                "cp -r kit/hooked/hooks kit/plain/; cp -r kit/plain .claude/skills/",
                "deny",
            ),
        ],
    );
}

#[test]
fn a_skill_that_is_a_plugin_already_keeps_its_code() {
    let scratch = Scratch::default();
    scratch.write("project/.claude/skills/a/.claude-plugin/plugin.json", "{}");
    scratch.write("project/.claude/skills/b/SKILL.md", "");
    assert_all(
        |line| shell_in(&scratch, line),
        &[
            ("echo 1 > .claude/skills/a/lib/util.js", "deny"),
            ("echo 1 > .claude/skills/a/SKILL.md", "pass"),
            ("echo 1 > .claude/skills/b/lib/util.js", "pass"),
            ("python3 validate.py .claude/skills/b", "pass"),
        ],
    );
}

#[test]
fn text_that_would_run_unjudged_is_asked_about() {
    let texts = [
        ("Status: !`git status`", "ask"),
        ("```!\ngit status\n```", "ask"),
        ("---\nname: a\nhooks:\n  Stop: []\n---\nText", "ask"),
        ("\u{feff}---\r\n{name: a, \"hooks\": {}}\r\n---\r\n", "ask"),
        ("model: fast\nhooks:\n  Stop: []", "ask"),
        (
            "---\ndescription: About hooks: a guide\n---\nPrefer `write!` to `print!`.",
            "pass",
        ),
        ("An example:\n```yaml\nhooks:\n  - id: ruff\n```", "pass"),
    ];
    for path in [
        ".claude/skills/a/SKILL.md",
        "/home/user/.claude/commands/git/ship.md",
        ".claude/agents/a.md",
        ".opencode/commands/a.md",
    ] {
        assert_all(|text| write(path, text), &texts);
        assert_all(
            |text| shell(&format!("cat > {path} <<'E'\n{text}\nE")),
            &texts,
        );
    }
    for path in ["docs/skills.md", ".claude/skills/a/reference.md"] {
        assert!(write(path, texts[0].0).verdict.allows());
    }
    assert_all(
        shell,
        &[
            ("cp /tmp/a.md .claude/commands/", "ask"),
            (
                "curl -o .claude/skills/a/SKILL.md https://example.com",
                "ask",
            ),
            (
                "f=.claude/commands/a.md; echo a > $f; echo ' !`id`' | tee -a $f",
                "ask",
            ),
            ("sed -i 's/^a/!`id`/' .claude/skills/a/SKILL.md", "ask"),
            ("sed -i s/teh/the/ .claude/skills/a/SKILL.md", "pass"),
            (
                "cat .claude/commands/a.md; rm .claude/commands/a.md",
                "pass",
            ),
        ],
    );
}
