//! `new` and `build`, as far as they go without a toolchain. The end-to-end tier has the rest.

use hookwall_tests::{Scratch, assert_contains};

use crate::{PROGRAM, feed, hookwall};

#[test]
fn new_writes_a_folder_that_names_no_other_and_overwrites_nothing() {
    let scratch = Scratch::default();
    hookwall(&scratch, &["new", "~/guards/mine", "--lang", "rust"]).succeeded();
    let manifest = scratch.read("home/guards/mine/Cargo.toml");
    assert_contains!(manifest, "name = \"mine\"", "path = \"sdk/hookwall-sdk\"");
    assert_contains!(
        scratch.read("home/guards/mine/sdk/hookwall-sdk/wit/hookwall.wit"),
        "world hook"
    );

    assert_contains!(
        hookwall(&scratch, &["new", "~/guards/mine", "--lang", "js"]).failed(),
        "is there already"
    );
    assert!(!scratch.path("home/guards/mine/guard.js").exists());
    for name in ["My Guard", "a\"b", "1st"] {
        assert_contains!(
            hookwall(&scratch, &["new", name, "--lang", "js"]).failed(),
            "cannot name a plugin"
        );
        assert!(!scratch.path("project").join(name).exists());
    }
}

#[test]
fn a_missing_program_gets_the_command_that_installs_it() {
    let scratch = Scratch::default();
    for (language, program) in [("rust", "rustup"), ("ts", "node"), ("python", "python")] {
        hookwall(&scratch, &["new", language, "--lang", language]).succeeded();
        let mut command = scratch.command(PROGRAM);
        let ran = feed(
            command
                .args(["build", language])
                .env("PATH", scratch.path("home")),
            "",
        );
        assert_contains!(
            ran.failed().split_once("This installs it:").unwrap().1,
            program
        );
    }
}

#[test]
fn build_says_why_it_cannot_start() {
    let scratch = Scratch::default();
    let refusal = |path| hookwall(&scratch, &["build", path]).failed();
    assert_contains!(refusal("."), "hookwall new");
    assert_contains!(refusal("absent.py"), "cannot be opened");
    scratch.write("project/hook.sh", "#!/bin/sh\nexit 2");
    assert_contains!(refusal("hook.sh"), "needs no build");
    scratch.write("project/large.js", vec![b' '; 17 << 20]);
    assert_contains!(refusal("large.js"), "limit of 16 MiB");
    for (manifest, message) in [
        ("name = 'a'", "needs `entry`"),
        (
            "entry = 'a.js'\nevent = ['stop']",
            "plugin.toml:2: unknown key `event`",
        ),
        ("entry = 'a.js'\nevents = ['PreToolUse']", "`pre-tool-use`"),
        ("entry = 'a.js'\ngrants = ['read=docs']", "must start with"),
        ("manifest-version = 2", "upgrade hookwall"),
    ] {
        scratch.write("project/plugin.toml", manifest);
        assert_contains!(refusal("."), message);
    }
}
