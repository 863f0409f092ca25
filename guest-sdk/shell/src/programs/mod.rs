//! What is known about each program.
//!
//! To add a program, add a line to one of the tables. Lists of names are separated by spaces. A
//! subcommand is named `GROUP:NAME`, and `GROUP:*` matches all other subcommands of the group.

mod copying;
mod credentials;
mod files;
mod find;
mod frameworks;
mod git;
mod handling;
mod interpreters;
mod network;
mod packages;
mod printing;
mod recipes;
mod search_pattern;
mod tasks;
mod unknown;
mod windows;
mod wrappers;

pub(crate) use credentials::prints_credential;
pub(crate) use find::xargs;
pub(crate) use packages::of_package;
pub use search_pattern::{finds_only_settings, searched_words};

use crate::analysis::{Action, QueryLanguage};
use crate::inline::Language;
use crate::options::Call;
use crate::shell::Shell;
use crate::text::{in_list, lookup};

const TABLES: &[&[Program]] = &[
    files::PROGRAMS,
    git::PROGRAMS,
    wrappers::PROGRAMS,
    interpreters::PROGRAMS,
    copying::PROGRAMS,
    network::PROGRAMS,
    printing::PROGRAMS,
    find::PROGRAMS,
    recipes::PROGRAMS,
    frameworks::PROGRAMS,
    tasks::PROGRAMS,
    windows::PROGRAMS,
];

fn all() -> impl Iterator<Item = &'static Program> {
    TABLES.iter().copied().flatten()
}

/// Looks a program up. It also finds `python3.12` as `python`, `mkfs.ext4` as `mkfs`, and `RM` as
/// `rm`, since macOS ignores case.
pub(crate) fn find(name: &str) -> Option<&'static Program> {
    let named = |name: &str| {
        let bit = hash_bits(name);
        all().find(|program| program.name_bits & bit != 0 && in_list(program.names, name))
    };
    named(name).or_else(|| {
        let family = match name.starts_with("mkfs.") {
            true => "mkfs".into(),
            false => name
                .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
                .to_ascii_lowercase(),
        };
        (family != name).then(|| named(&family))?
    })
}

/// One bit for each of these names, chosen by its hash. Comparing those first spares reading all
/// names, which would take longer than the rest of a simple command.
const fn hash_bits(names: &str) -> u64 {
    let (mut bits, mut hash, mut rest) = (0, 0_u32, names.as_bytes());
    loop {
        match rest {
            [] => return bits | 1 << (hash % 61),
            [b' ', ..] => (bits, hash) = (bits | 1 << (hash % 61), 0),
            [byte, ..] => hash = hash.wrapping_mul(31).wrapping_add(*byte as u32),
        }
        (_, rest) = rest.split_at(1);
    }
}

/// What an argument is to its program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Text that has no effect on the analysis.
    Text,
    File(Action),
    /// Data to send, in which `@FILE` stands for that file's content.
    Upload,
    /// The folder to work in.
    Folder,
    /// `NAME=VALUE`, for the environment.
    Variable,
    /// A file of such variables.
    EnvFile,
    Code(Language),
    /// It names a program, and all that follows is for that one, as with `python -m`.
    Program,
    Query(QueryLanguage),
    QueryFile(QueryLanguage),
    /// `NAME=VALUE`, where a name that ends in `Command` has a command line as its value.
    SshOption,
}

const TEXT: Role = Role::Text;
const READ: Role = Role::File(Action::Read);
const LOAD: Role = Role::File(Action::Load);
const WRITE: Role = Role::File(Action::Write);
const DELETE: Role = Role::File(Action::Delete);
const SHELL: Role = Role::Code(Language::Shell);

/// What a program prints.
#[derive(Clone, Copy)]
pub(crate) enum Output {
    Unknown,
    Nothing,
    /// The lines of its files, or else of its input.
    Input,
    SomeLines,
    Download,
}

/// Where the command that a program wraps would run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Here,
    /// In the home folder on another machine.
    Login,
    Container,
}

/// What there is to follow after a program's options and operands.
#[derive(Clone, Copy)]
pub(crate) enum Then {
    Nothing,
    /// After this many operands comes another command.
    Command(usize),
    /// Like `Command`, but the words are joined and run by a shell.
    Line(usize),
    /// The first operand is looked up in this group.
    Subcommand(&'static str),
    /// The first operand is a script. With none, and no code in an option, the input is.
    Script(Language),
    /// The first operand starts a command, which gets more arguments from the input.
    Repeat,
    /// A function handles the program, and returns its output.
    Custom(fn(&mut Shell, &Call) -> String),
}

type Roles = &'static [(&'static str, Role)];

pub(crate) struct Program {
    names: &'static str,
    name_bits: u64,
    /// The options that take a value.
    options: Roles,
    operands: Role,
    /// The role of the first operand, unless one of these options is there.
    first: Option<(Role, &'static str)>,
    /// Options that give the operands another role.
    switches: Roles,
    /// The options that make it recursive, or `*` if it always is.
    recursive: &'static str,
    /// Options that make an interpreter run its code on each line of its operands.
    pub(crate) loops: &'static str,
    /// The options with which it has no effect, such as `--dry-run`.
    pub(crate) no_op: &'static str,
    /// The language of its standard input, if it is a database client.
    pub(crate) query_language: Option<QueryLanguage>,
    pub(crate) prints: Output,
    pub(crate) place: Place,
    /// Whether what it wraps runs in the shell itself.
    pub(crate) is_builtin: bool,
    pub(crate) then: Then,
}

/// A program whose operands all have the same role.
const fn program(names: &'static str, operands: Role) -> Program {
    Program {
        names,
        name_bits: hash_bits(names),
        options: &[],
        operands,
        first: None,
        switches: &[],
        recursive: "",
        loops: "",
        no_op: "",
        query_language: None,
        prints: Output::Unknown,
        place: Place::Here,
        is_builtin: false,
        then: Then::Nothing,
    }
}

const fn wrapper(names: &'static str, then: Then) -> Program {
    Program {
        then,
        ..program(names, TEXT)
    }
}

const fn custom(names: &'static str, follow: fn(&mut Shell, &Call) -> String) -> Program {
    wrapper(names, Then::Custom(follow))
}

impl Program {
    const fn options(self, options: Roles) -> Self {
        Self { options, ..self }
    }

    const fn first(self, role: Role, unless: &'static str) -> Self {
        Self {
            first: Some((role, unless)),
            ..self
        }
    }

    const fn switches(self, switches: Roles) -> Self {
        Self { switches, ..self }
    }

    const fn recursive(self, recursive: &'static str) -> Self {
        Self { recursive, ..self }
    }

    const fn looping(self, loops: &'static str) -> Self {
        Self { loops, ..self }
    }

    const fn no_op(self, no_op: &'static str) -> Self {
        Self { no_op, ..self }
    }

    const fn query_language(self, language: QueryLanguage) -> Self {
        Self {
            query_language: Some(language),
            ..self
        }
    }

    const fn prints(self, prints: Output) -> Self {
        Self { prints, ..self }
    }

    const fn place(self, place: Place) -> Self {
        Self { place, ..self }
    }

    const fn builtin(self) -> Self {
        Self {
            is_builtin: true,
            ..self
        }
    }

    /// The role of an option's value, if it takes one.
    pub(crate) fn role(&self, option: &str) -> Option<Role> {
        lookup(self.options, option)
    }

    /// The one long option with a value that `start` is short for.
    pub(crate) fn long_name(&self, start: &str) -> Option<&'static str> {
        let names = self.options.iter().flat_map(|(names, _)| names.split(' '));
        let mut longer = names.filter(|name| start.len() > 6 && name.starts_with(start));
        longer.next().filter(|_| longer.next().is_none())
    }

    pub(crate) fn operand(&self, position: usize, call: &Call) -> Role {
        let switched = || self.switches.iter().find(|(names, _)| call.has(names));
        match self.first {
            Some((role, unless)) if position == 0 && !call.has(unless) => role,
            _ => switched().map_or(self.operands, |&(_, role)| role),
        }
    }

    /// For a program that runs another, the number of its own operands before that command starts.
    pub(crate) fn own_operands(&self) -> Option<usize> {
        match self.then {
            Then::Command(count) | Then::Line(count) => Some(count),
            Then::Subcommand(_) | Then::Script(_) | Then::Repeat => Some(0),
            Then::Nothing | Then::Custom(_) => None,
        }
    }

    pub(crate) fn is_recursive(&self, call: &Call) -> bool {
        self.recursive == "*" || call.has(self.recursive)
    }
}

#[test]
fn no_name_is_in_the_tables_twice() {
    let mut seen = std::collections::BTreeSet::new();
    let names = all().flat_map(|program| program.names.split(' '));
    let repeated: Vec<_> = names.filter(|name| !seen.insert(*name)).collect();
    assert_eq!(repeated, [""; 0]);
}
