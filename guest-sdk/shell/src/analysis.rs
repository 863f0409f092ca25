//! The result of an analysis, and the limits that a [`Gap`] reports.
//!
//! Its JSON is what `shell.analyze` gives every plugin. So fields and cases may be added, and never
//! changed. A plugin that was built before a case existed reads it as the one marked `other`.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Stands for text that only running the line would show, such as most programs' output.
pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

/// The most words in one script, not counting long heredocs. The limit is on words because a word's
/// syntax tree takes far more memory than its text.
pub(crate) const MAX_WORDS: usize = 50_000;
/// The most commands to follow. Each iteration of a loop counts again.
pub(crate) const MAX_COMMANDS: usize = 50_000;
/// The most inline code to read, as in `python -c` or `node -e`.
pub(crate) const MAX_INLINE_MIB: usize = 2;

/// What a call's command lines would do, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// Each program. A wrapper such as `sudo` is followed by what it wraps.
    pub runs: Vec<Run>,
    /// Each use of a path.
    pub files: Vec<FileUse>,
    /// Each text that a database would execute.
    pub queries: Vec<Query>,
    /// Each source of secrets other than a file, and where its text goes.
    pub secrets: Vec<SecretUse>,
    /// Why these lists may lack something. A guard should not pass a line that has a gap.
    pub gaps: Vec<Gap>,
    /// Whether processes would multiply without end.
    pub fork_bomb: bool,
    /// Whether it met PowerShell in a guest that cannot parse that.
    #[serde(skip)]
    pub(crate) lacks_grammar: bool,
}

/// One program and its arguments, with quotes, variables and braces resolved.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// Its name, without its folder or `.exe`. A command of PowerShell or cmd that acts on files is
    /// followed by the Unix command that does the same.
    pub program: String,
    /// What follows the name. Globs are left as they are.
    pub args: Vec<String>,
    /// The folder in which it starts. It may hold [`UNKNOWN`].
    pub cwd: String,
    /// Whether it runs on another machine or in a container.
    pub remote: bool,
    /// Whether it runs only if what comes before it has succeeded, as after `&&`.
    pub chained: bool,
    /// Whether it runs only if what comes before it has failed, as after `||`.
    pub fallback: bool,
    /// The names of the first 16 variables that are set just for it, as in `NAME=VALUE PROGRAM`.
    pub variables: Vec<String>,
    /// Those, and the first 16 that the line has exported, each with the start of its value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// The script, makefile or package that it comes from, if the line itself does not have it.
    pub script: Option<Arc<str>>,
}

/// Something done to a path.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct FileUse {
    /// What is done.
    pub action: Action,
    /// It starts with `/` or [`UNKNOWN`], and has no `.` or `..`. Links are not
    /// followed. It may be a glob: `find src -name '*.o'` yields `…/src/**/*.o`.
    pub path: String,
    /// What `path` becomes if the variables that the line never sets are empty.
    pub if_unset: Option<String>,
    /// Whether all that lies under `path` is included. For a write, whether a whole folder may
    /// arrive there, as a copy, a link, a clone or an unpacked archive.
    pub recursive: bool,
    /// Whether it is on another machine or in a container, whose home goes by this one's name.
    pub remote: bool,
    /// What a redirection, `tee`, a copy or a download writes there. It may hold [`UNKNOWN`].
    pub text: Option<Arc<str>>,
    /// For a write, what becomes of the file's present content.
    pub mode: WriteMode,
    /// For a copy, a move or an archive, the path that the content comes from. A mirror such as
    /// `rsync --delete` deletes only what is missing there.
    pub source: Option<String>,
    /// For a read or a move, where the content goes.
    pub flow: Flow,
    /// How many of the [`runs`](Analysis::runs) have started by then. A redirection comes before
    /// its command, and an operand after it.
    pub after_runs: usize,
    /// For a search, each line that it can print has one of these, or starts with it if a `^` comes
    /// first. Empty if it can print any.
    #[serde(default)]
    pub words: Vec<String>,
    /// The script, makefile or package that it comes from, if the line itself does not have it.
    pub script: Option<Arc<str>>,
}

/// What a write does to a file that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WriteMode {
    /// All of its content goes, as with `>` or `cp`.
    Replace,
    /// All of it stays, as with `>>`, `touch` or `cp -n`.
    Keep,
    /// Some of it may change, as with `sed -i`.
    #[serde(other)]
    Edit,
}

/// Where some text goes. If it goes nowhere, it is only counted, tested or used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Flow {
    /// Whether it may be in the command's output.
    pub shown: bool,
    /// Whether it is sent to another machine.
    pub sent: bool,
    /// The files on this machine into which it is copied.
    pub copies: Vec<String>,
}

/// Something that yields a secret.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct SecretUse {
    /// What it is.
    pub kind: SecretKind,
    /// The variable or the program. For the environment, the pattern by which `grep` narrows it.
    pub name: String,
    /// Where its text goes.
    pub flow: Flow,
}

/// The kinds of thing that yield a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SecretKind {
    /// An inherited variable that is named like a secret, such as `$API_TOKEN`.
    Variable,
    /// A list of all variables, as `env` prints it.
    Environment,
    /// A command whose job is to print a credential, such as `gh auth token`.
    #[serde(other)]
    Command,
}

/// What can be done to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// Its content is printed, searched, copied or sent.
    Read,
    /// A program uses its content and does not show it, as with `ssh -i` or `source`.
    Load,
    /// It is created or changed.
    Write,
    /// It is deleted.
    Delete,
    /// It is moved away.
    Move,
    /// Its owner or permissions change.
    Chmod,
    /// It is an argument of a program that the analysis does not know.
    #[serde(other)]
    Mention,
}

impl Action {
    /// What a filter such as `sed` does to its files.
    pub(crate) fn edit(in_place: bool) -> Self {
        if in_place { Self::Write } else { Self::Read }
    }
}

/// Text for a database, from a client's arguments or its input.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Query {
    /// How to read it.
    pub language: QueryLanguage,
    /// One statement or several.
    pub text: String,
    /// The file of an embedded database, such as SQLite's, or the name of one that `psql` opens
    /// on its own machine.
    pub database: Option<String>,
}

/// The language of a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum QueryLanguage {
    /// Redis commands, one to a line.
    Redis,
    /// The JavaScript of MongoDB's shell.
    Mongo,
    /// Any dialect of SQL, or CQL.
    #[serde(other)]
    Sql,
}

/// Code that would run and could not be followed. It displays as the rest of a
/// sentence about the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Gap {
    /// It nests too deeply, or expands too far.
    Limit,
    /// It has too many words or commands, or too much inline code.
    Length,
    /// It comes out of a filter, as in `… | rev | sh`.
    Generated,
    /// It comes from the network, as in `curl … | sh`.
    Downloaded,
    /// It is not valid in its shell, or is beyond the parser.
    #[serde(other)]
    Syntax,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax => {
                f.write_str("is not valid Bash or PowerShell, or is too intricate to parse")
            }
            Self::Limit => f.write_str("nests too deeply or expands too far to be checked"),
            Self::Length => write!(
                f,
                "is over the limit of {MAX_WORDS} words, {MAX_COMMANDS} commands or \
                 {MAX_INLINE_MIB} MiB of inline code"
            ),
            Self::Generated => f.write_str("runs code that it generates"),
            Self::Downloaded => f.write_str("runs code that it downloads"),
        }
    }
}
