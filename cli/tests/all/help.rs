//! What the program says about itself.

use hookwall_tests::assert_contains;

use super::*;

#[test]
fn bash_completes_commands_flags_and_values() {
    let scratch = Scratch::default();
    let script = hookwall(&scratch, &["completions", "bash"]).succeeded();
    for (line, offer) in [
        ("hookwall doc", "doctor"),
        ("hookwall init --dr", "--dry-run"),
        ("hookwall new x --lang py", "python"),
    ] {
        let complete = format!(
            "{script}\nCOMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _hookwall hookwall ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}
             echo ${{COMPREPLY[@]}}"
        );
        let offered = feed(&mut Command::new("bash"), complete).succeeded();
        assert_eq!(offered.trim(), offer);
    }
}

#[test]
fn the_schema_and_the_help_need_no_home_that_works() {
    let scratch = Scratch::default();
    scratch.write("home/.hookwall/config.toml", "broken");
    let schema = hookwall(&scratch, &["schema"]).json();
    assert_eq!(schema["properties"]["version"]["const"], 1);
    let help = hookwall(&scratch, &["hook", "--help"]).succeeded();
    assert_contains!(help, "Usage: hookwall hook", "Examples:");
}

#[test]
fn no_color_holds_on_a_terminal() {
    let scratch = Scratch::default();
    scratch.write("home/.hookwall/config.toml", NO_DEFAULTS);
    for arguments in [
        &["--help"][..],
        &["list"],
        &["run", "--shell", "ls"],
        &["remove", "x"],
    ] {
        let is_coloured = |no_color| {
            let mut command = scratch.command("env");
            command
                .args([no_color, "TERM=xterm", PROGRAM])
                .args(arguments);
            hookwall_tests::at_terminal(&mut command, "")
                .1
                .contains('\u{1b}')
        };
        assert_eq!(["NO_COLOR=", "NO_COLOR=1"].map(is_coloured), [true, false]);
    }
}
