//! Finds the simple file and process calls in inline code, as in `python -c` and `node -e`.
//!
//! One reader serves every language. It follows strings through variables and
//! the usual path functions, and knows no control flow.

mod effects;
mod functions;
mod imports;
mod orm;
mod printing;
mod reachable;
mod reader;
mod tokens;

use crate::analysis::{Gap, MAX_INLINE_MIB};
use crate::flow::tagged;
use crate::shell::{PARSE_COST, Shell};
use crate::text::{DOWNLOADED, GENERATED, UNKNOWN};
pub(crate) use imports::{called_names, modules};
pub(crate) use reachable::reachable;
use reader::Reader;
use tokens::{Token, has_name, tokens};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Shell,
    PowerShell,
    Cmd,
    Python,
    JavaScript,
    Perl,
    Ruby,
    Php,
    Awk,
    /// Such as Lua or R.
    Other,
}

/// How some code comes to be run.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It is in the line, or in a file that is run as a program.
    #[default]
    Main,
    Module,
    Test,
}

impl Language {
    /// Detects the language from the `#!` line.
    pub(crate) fn of_script(code: &str) -> Self {
        let line = code.lines().next().unwrap_or_default();
        let known = [
            ("python", Self::Python),
            ("node", Self::JavaScript),
            ("perl", Self::Perl),
            ("ruby", Self::Ruby),
            ("php", Self::Php),
            ("pwsh", Self::PowerShell),
        ];
        known
            .into_iter()
            .find(|(name, _)| line.starts_with("#!") && line.contains(name))
            .map_or(Self::Shell, |(_, language)| language)
    }

    /// The language of a script that Windows runs by its name's ending.
    pub(crate) fn by_ending(path: &str) -> Option<Self> {
        match &*path.rsplit_once('.')?.1.to_ascii_lowercase() {
            "ps1" => Some(Self::PowerShell),
            "bat" | "cmd" => Some(Self::Cmd),
            _ => None,
        }
    }

    pub(crate) fn is_shell(self) -> bool {
        matches!(self, Self::Shell | Self::PowerShell | Self::Cmd)
    }

    fn has_slash_comments(self) -> bool {
        matches!(self, Self::JavaScript | Self::Php)
    }
}

impl Shell<'_> {
    pub(crate) fn inline(&mut self, language: Language, code: &str) -> String {
        match code.trim() {
            code if code.starts_with(DOWNLOADED) => return self.gap(Gap::Downloaded),
            code if code.starts_with(GENERATED) && language != Language::Awk => {
                return self.gap(Gap::Generated);
            }
            _ if code.len() > MAX_INLINE_MIB << 20 => return self.gap(Gap::Length),
            _ if !self.charge(code.len().saturating_mul(PARSE_COST)) => return UNKNOWN.into(),
            _ => {}
        }
        let tokens = tokens(language, code);
        self.analysis.fork_bomb |= forks_without_end(&tokens);
        if self.context.origin == Origin::Main && joins_shell_to_socket(code, &tokens) {
            self.gap(Gap::Downloaded);
        }
        let statements = orm::statements(code, &tokens);
        // A script may print a secret only in a branch that this run does not take.
        let printed = match self.context.script {
            None => printing::printed_variables(self, &tokens),
            Some(_) => String::new(),
        };
        let downloads = Reader::new(self, language, code, &tokens).read(tokens, &statements);
        if self.context.origin != Origin::Test {
            self.follow_imports(language, code);
        }
        tagged(self.unknown_output(downloads), &printed)
    }
}

/// Whether the code starts a shell that takes its commands from a connection.
fn joins_shell_to_socket(code: &str, tokens: &[Token]) -> bool {
    has_name(tokens, "socket fsockopen TCPSocket")
        && (code.contains("sh -i")
            || has_name(tokens, "dup2")
                && ["/sh", "bash", "zsh"].iter().any(|it| code.contains(it)))
}

fn forks_without_end(tokens: &[Token]) -> bool {
    let has = |names| has_name(tokens, names);
    let words = Vec::from_iter(tokens.iter().filter(|it| !matches!(it, Token::Punct(_))));
    let is_endless = words.windows(2).any(|pair| match pair {
        [Token::Name("while"), Token::Name(test)] => {
            matches!(*test, "True" | "true" | "1" | "fork")
        }
        [Token::Name(name), _] => matches!(*name, "loop" | "iter" | "count"),
        _ => false,
    });
    is_endless && has("fork pcntl_fork") && !has("exit _exit break last wait waitpid sleep")
}
