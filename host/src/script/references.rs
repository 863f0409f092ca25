//! Finds the files that a script names as code, by their look.
//!
//! This runs on a stranger's text outside the sandbox, so it parses nothing. A file that it misses
//! is not covered by the script's hash, and the sandbox then refuses to run that file.

use std::path::{Path, PathBuf};

use super::language::Language;

/// Where scripts keep what they share, which they often name through a variable.
const LIBRARY_FOLDERS: &[&str] = &[
    "lib", "_lib", "libs", "common", "helpers", "shared", "utils",
];
const JAVASCRIPT_ENDINGS: &[&str] = &["", ".js", ".cjs", ".mjs", ".ts", "/index.js"];
/// Words after which a command starts.
const OPENERS: &[&str] = &["", "!", "{", "do", "else", "exec", "if", "then"];

/// For each file that `text` names, the paths at which that may be, the likeliest first. `folders`
/// are that of the text's own file and those above it.
pub(super) fn candidates(language: Language, text: &str, folders: &[&Path]) -> Vec<Vec<PathBuf>> {
    let (own, lines) = (
        folders.first().copied().unwrap_or(Path::new("")),
        text.lines().map(str::trim),
    );
    let libraries = LIBRARY_FOLDERS.iter().map(|name| own.join(name));
    let anywhere = Vec::from_iter(folders.iter().map(PathBuf::from).chain(libraries));
    let in_each =
        |folders: &[PathBuf], path: &str| folders.iter().map(|it| it.join(path)).collect();
    match language {
        Language::Bash => (lines.flat_map(shell_paths))
            .map(|path| {
                [
                    in_each(&anywhere, path.trim_start_matches('/')),
                    vec![own.join(path)],
                ]
                .concat()
            })
            .collect(),
        Language::Python => {
            // A module of a package finds the script's other modules in the folder above its own.
            let searched = if text.contains("sys.path") {
                anywhere.len()
            } else {
                folders.len()
            };
            let searched = anywhere.get(..searched).unwrap_or_default();
            (lines.flat_map(python_paths))
                .map(|path| in_each(searched, &path))
                .collect()
        }
        Language::JavaScript => {
            let strings = lines.filter(|line| {
                ["require", "import", "from"]
                    .iter()
                    .any(|it| line.contains(it))
            });
            let strings = strings.flat_map(|line| line.split(['"', '\'', '`']));
            let forms = |path| {
                JAVASCRIPT_ENDINGS
                    .iter()
                    .map(move |it| own.join(format!("{path}{it}")))
            };
            (strings.filter(|it| it.starts_with("./") || it.starts_with("../")))
                .map(|path| forms(path).collect())
                .collect()
        }
    }
}

/// The scripts that a line of shell sources or starts, each without a leading variable. One that a
/// message merely mentions is left out, or the guard's hash would change with it.
fn shell_paths(line: &str) -> impl Iterator<Item = &str> {
    let is_in_path = |c: char| c.is_alphanumeric() || "_./@+-".contains(c);
    let is_message = ["#", "echo ", "printf "]
        .iter()
        .any(|it| line.starts_with(it))
        && !line.contains('|');
    let mut end = 0;
    line.split_inclusive(move |c| !is_in_path(c))
        .filter_map(move |piece| {
            let before = line.get(..end)?.trim_end_matches(['"', '\'']);
            end += piece.len();
            let path = piece.trim_end_matches(|c| !is_in_path(c));
            Language::of_name(path.as_ref()).filter(|_| !is_message)?;
            if before.ends_with('$') {
                return Some(path.split_once('/')?.1);
            }
            let follows_variable =
                path.starts_with('/') && !before.ends_with([' ', '=']) && !before.is_empty();
            (follows_variable || starts_code(before)).then_some(path)
        })
}

/// Whether the word after `text` is a command, or the file of `source` or of an interpreter.
fn starts_code(text: &str) -> bool {
    let mut words = text
        .rsplit([';', '&', '|', '('])
        .take(1)
        .flat_map(str::split_whitespace);
    let first = words.find(|word| !OPENERS.contains(word));
    first.is_none_or(|it| matches!(it, "source" | ".") || Language::of_program(it).is_some())
}

/// The files that a line of Python may import.
fn python_paths(line: &str) -> Vec<String> {
    let words = line
        .split([' ', ',', '(', ')', ';'])
        .filter(|word| !word.is_empty());
    let mut words = words.take_while(|word| !word.starts_with('#'));
    let package = match words.next() {
        Some("import") => None,
        Some("from") => words.next(),
        _ => return Vec::new(),
    };
    let names = words.filter(|word| *word != "import");
    let modules = names.map(|name| package.map_or(name.into(), |it| format!("{it}.{name}")));
    let mut paths = Vec::new();
    for module in package.map(Into::into).into_iter().chain(modules) {
        let mut path = String::new();
        for part in module.split('.').filter(|part| !part.is_empty()) {
            path += part;
            paths.extend([format!("{path}.py"), format!("{path}/__init__.py")]);
            path.push('/');
        }
    }
    paths.sort();
    paths.dedup();
    paths
}

#[test]
fn a_shell_script_names_what_it_runs_and_not_what_it_mentions() {
    for (line, expected) in [
        (r#"source "$(dirname "$0")/lib.sh""#, Some("/lib.sh")),
        (r#"[ -f a ] && . "${DIR}"/../b.bash"#, Some("/../b.bash")),
        ("LIB=$ROOT/.claude/lib.sh", Some(".claude/lib.sh")),
        (
            "if ! python3 scripts/check.py; then",
            Some("scripts/check.py"),
        ),
        ("./check.sh || exit 2", Some("./check.sh")),
        (r#"echo "Run $ROOT/deploy.sh""#, None),
        (r#"deny "Use scripts/deploy.sh""#, None),
        ("# source lib.sh", None),
        ("source .env", None),
    ] {
        assert_eq!(shell_paths(line).next(), expected, "{line}");
    }
}
