//! Finds the variables that a script in Bash takes from its environment, by their look.

use std::collections::BTreeSet;

use super::language::Language;
use super::sources::Sources;

/// What stands before a name that is read: in the shell, in a test, in jq or in awk.
const READS: &[&str] = &[
    "$",
    "${",
    "${#",
    "[ -v ",
    "((",
    "(( ",
    " env.",
    "'env.",
    "(env.",
    "$ENV.",
    "ENVIRON[\"",
];
/// After one of these words, a command gives values to the names in it.
const BINDS: &str = "--arg --argjson -v as declare for getopts local mapfile read readarray select";
/// The shell, awk or the host sets these, beside all that start with `BASH`.
const GIVEN: &str = "CLAUDE_PLUGIN_ROOT CLAUDE_PROJECT_DIR ENV EPOCHREALTIME EPOCHSECONDS FUNCNAME HOME IFS \
    LINENO NF NR OLDPWD OPTARG OPTIND OSTYPE PATH PIPESTATUS PWD RANDOM REPLY SECONDS _";

impl Sources {
    /// The variables that its files in Bash read before they give them a value.
    pub fn inherited_variables(&self) -> BTreeSet<String> {
        let is_shell = |path| Language::of_name(path).or(self.language) == Some(Language::Bash);
        let texts = Vec::from_iter(
            self.texts()
                .filter(|(path, _)| is_shell(*path))
                .map(|(_, text)| text),
        );
        let files = Vec::from_iter(texts.iter().map(|text| Names::of(text)));
        let own = files.iter().enumerate().flat_map(|(at, file)| {
            let others = files
                .iter()
                .enumerate()
                .filter(move |(other, _)| *other != at);
            (file.inherited.iter()).filter(move |name| {
                !others
                    .clone()
                    .any(|(_, it)| it.bound.contains(*name) && !it.inherited.contains(*name))
            })
        });
        let is_given =
            |name: &str| name.starts_with("BASH") || GIVEN.split_whitespace().any(|it| it == name);
        own.filter(|name| !is_given(name))
            .map(|&name| name.into())
            .collect()
    }
}

#[derive(Default)]
struct Names<'a> {
    inherited: BTreeSet<&'a str>,
    bound: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    fn of(text: &'a str) -> Self {
        let mut names = Self::default();
        let lines = text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        lines
            .flat_map(|line| line.split(';'))
            .for_each(|command| names.read(command));
        names
    }

    fn read(&mut self, command: &'a str) {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let (mut end, mut binds, mut is_conditional) = (0, false, false);
        let mut assigned = Vec::new();
        for piece in command.split_inclusive(|c| !is_in_name(c)) {
            let before = command.get(..end).unwrap_or_default();
            end += piece.len();
            let name = piece.trim_end_matches(|c| !is_in_name(c));
            is_conditional |= before.ends_with("&&") || before.ends_with("||") || name == "then";
            let is_name = name.starts_with(|c: char| !c.is_ascii_digit());
            let is_assigned =
                piece.ends_with('=') && !command.get(end..).unwrap_or_default().starts_with('=');
            if is_name && READS.iter().any(|it| before.ends_with(it)) && !is_assigned {
                self.inherited
                    .extend((!self.bound.contains(name)).then_some(name));
            } else if is_name && binds && !is_assigned {
                self.bound.insert(name);
            } else if is_name && is_assigned && !is_conditional {
                // Its value comes first, as in `LEVEL=${LEVEL:-1}`.
                assigned.push(name);
            }
            let word = |it: &str| {
                it.trim_start_matches('-') == name && before.ends_with('-') == it.starts_with('-')
            };
            binds |= BINDS.split(' ').any(word) && !before.ends_with("[ -");
        }
        self.bound.extend(assigned);
    }
}

#[test]
fn each_way_to_read_a_variable_counts_and_the_scripts_own_do_not() {
    for text in [
        "[ \"$STRICT\" = 1 ]",
        "[[ -v STRICT ]]",
        "(( STRICT == 1 ))",
        "echo ${#STRICT}",
        "STRICT=${STRICT:-1}; echo $STRICT",
        "if [ -z \"$STRICT\" ]; then STRICT=1; fi",
        "[ -f a ] && STRICT=1\necho $STRICT",
        "jq -n 'env.STRICT'",
        "awk 'BEGIN { print ENVIRON[\"STRICT\"] }'",
    ] {
        assert_eq!(
            Vec::from_iter(Names::of(text).inherited),
            ["STRICT"],
            "{text}"
        );
    }
    let own = "A=1; echo $A $1 é\nfor it in a; do echo $it; done\nread -r b c; jq --arg why \"$c\" '$why'\n# $D\ncat .env.example";
    assert_eq!(Vec::from_iter(Names::of(own).inherited), [""; 0]);
}
