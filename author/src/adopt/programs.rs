//! The programs that hooks start, and those without which a supervised one must deny.

use hookwall_host::Plugin;
use hookwall_host::internal::missing_programs;

use crate::build::Script;
use crate::pattern::has;

/// Programs that format, notify or log.
const BYSTANDERS: &str = "afplay aplay black cat clang-format curl echo gofmt jq logger notify-send osascript \
    paplay powershell.exe prettier printf rustfmt say tee terminal-notifier touch";
/// What hooks read their payload with. They are looked for in the text too, since a scan may not
/// get to every file.
const PARSERS: [&str; 4] = ["jq", "perl", "python3", "yq"];
/// Programs that a script tries only on another system, or when a more usual one is missing.
const ALTERNATIVES: &str = "cmd.exe cygpath gdate ggrep grealpath gsed gtimeout md5 open pbcopy \
    powershell pwsh py python shasum sw_vers wslpath xdg-open";

pub(super) fn is_bystander(program: &str) -> bool {
    BYSTANDERS
        .split_whitespace()
        .any(|it| program.rsplit('/').next() == Some(it))
}

/// Whether `program` formats or notifies. A guard does not depend on one.
pub(super) fn is_notifier(program: &str) -> bool {
    is_bystander(program)
        && !["cat", "curl", "echo", "jq", "printf", "tee", "touch"].contains(&program)
}

/// Sets the `programs` of `plugin`, which runs `script` with the text `code`. It returns a note on
/// each that is not installed.
pub(super) fn record(plugin: &mut Plugin, script: &Script, code: &str) -> Vec<String> {
    let is_started =
        |name: &&str| !script.needs_build && has(&format!(r"(?m)(^|\| |\$\(){name} +-"), code);
    let mut names = script.programs.clone();
    names.extend(PARSERS.into_iter().filter(is_started).map(Into::into));
    plugin.programs = names.into_iter().filter(|it| !is_notifier(it)).collect();

    let note = |name: String| {
        let escaped = regex_lite::escape(&name);
        let gives_up =
            format!(r"(command -v|which|type|hash) +{escaped}\b[^\n]*(\n[^\n]*){{0,2}}exit 0");
        let is_alternative = ALTERNATIVES.split_whitespace().any(|it| it == name)
            && (name != "python" || script.programs.contains("python3"));
        let is_optional = is_alternative || script.probed.contains(&name) && !has(&gives_up, code);
        match is_optional && plugin.programs.contains(&name) {
            true => (
                format!("`{name}` is not installed, and the hook seems to do without it"),
                Some(name),
            ),
            false => (
                format!(
                    "`{name}` is not installed; until it is, the hook denies every call that it matches"
                ),
                None,
            ),
        }
    };
    let (notes, optional): (Vec<_>, Vec<_>) =
        missing_programs(plugin).into_iter().map(note).unzip();
    plugin
        .programs
        .retain(|name| !optional.iter().flatten().any(|it| it == name));
    notes
}
