//! Guesses which texts a word can expand to. `paths.py` does the same for Python.
//!
//! It tracks variables by name, and ignores scope and order. A wrong guess is harmless: the plugin
//! asks for a grant that it does not need, or fails with a message that names the missing one.

use std::cell::RefCell;
use std::collections::HashMap;

use bashkit::parser::{Command, ParameterOp, Word, WordPart};

use crate::programs::UNKNOWN;
use crate::tree::{literal, parse_operand};

const MAX_VALUES: usize = 64;
pub(super) const PROJECT: &str = "{project}";

/// Where a word stands: in which file, and in which function, if any.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) file: &'a str,
    pub(super) function: &'a str,
}

/// A value of a variable. The number says how many bytes of the word, such as `name=`, precede it.
type Assigned<'a> = Option<(&'a Word, usize, Scope<'a>)>;

#[derive(Default)]
pub(super) struct Values<'a> {
    /// Each variable's assignments. `None` is one whose value cannot be known. A function's
    /// parameters have names such as `function 1`.
    pub(super) assigned: HashMap<String, Vec<Assigned<'a>>>,
    /// The variables that are set from the start.
    pub(super) given: HashMap<&'a str, String>,
    known: RefCell<HashMap<String, Vec<String>>>,
}

fn unknown() -> Vec<String> {
    vec![UNKNOWN.into()]
}

impl Values<'_> {
    pub(super) fn of(&self, word: &Word, scope: Scope) -> Vec<String> {
        word.parts.iter().fold(vec![String::new()], |starts, part| {
            let ends = self.of_part(part, scope);
            let joined = starts
                .iter()
                .flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")));
            joined.take(MAX_VALUES).collect()
        })
    }

    fn of_part(&self, part: &WordPart, scope: Scope) -> Vec<String> {
        match part {
            // The parser marks quoted text with control characters.
            WordPart::Literal(text) => {
                vec![text.replace(|c: char| c.is_control() && !c.is_whitespace(), "")]
            }
            WordPart::Variable(name) | WordPart::ArrayAccess { name, .. } => {
                self.named(name, scope)
            }
            WordPart::ParameterExpansion {
                name,
                operator,
                operand,
                ..
            } => {
                let name = name.split('[').next().unwrap_or(name);
                let values = self.named(name, scope);
                match operator {
                    ParameterOp::UseDefault | ParameterOp::AssignDefault if !self.is_set(name) => {
                        let is_assigned = self.assigned.contains_key(&key(name, scope));
                        let own = if is_assigned { values } else { Vec::new() };
                        [own, self.of(parse_operand(operand), scope)].concat()
                    }
                    ParameterOp::UseDefault | ParameterOp::AssignDefault | ParameterOp::Error => {
                        values
                    }
                    ParameterOp::RemoveSuffixShort if operand == "/*" => parents(values),
                    ParameterOp::RemoveSuffixShort if operand == "/" => values,
                    _ => unknown(),
                }
            }
            WordPart::CommandSubstitution(commands) => {
                (commands.first().and_then(|it| self.printed(it, scope))).unwrap_or_else(unknown)
            }
            _ => unknown(),
        }
    }

    fn is_set(&self, name: &str) -> bool {
        self.given.contains_key(name) || matches!(name, "0" | "BASH_SOURCE")
    }

    fn named(&self, name: &str, scope: Scope) -> Vec<String> {
        if name == "BASH_SOURCE" {
            return vec![scope.file.into()];
        }
        if let Some(value) = self.given.get(name) {
            return vec![value.clone()];
        }
        let key = key(name, scope);
        let Some(assigned) = self.assigned.get(&key) else {
            return unknown();
        };
        if let Some(known) = self.known.borrow().get(&key) {
            return known.clone();
        }
        // Store nothing first, or a variable that refers to itself would recurse.
        self.known.borrow_mut().insert(key.clone(), Vec::new());
        let mut values = Vec::from_iter(assigned.iter().flat_map(|assigned| match *assigned {
            None => unknown(),
            Some((word, start, scope)) => {
                let whole = self.of(word, scope).into_iter();
                whole
                    .filter_map(|text| text.get(start..).map(Into::into))
                    .collect()
            }
        }));
        values.sort();
        values.dedup();
        self.known.borrow_mut().insert(key, values.clone());
        values
    }

    /// What a command prints, if that is a path.
    fn printed(&self, command: &Command, scope: Scope) -> Option<Vec<String>> {
        let simple = match command {
            Command::Simple(simple) => simple,
            Command::Pipeline(pipeline) => return self.printed(pipeline.commands.last()?, scope),
            // As in `cd FOLDER && pwd`, or in `git rev-parse --show-toplevel || pwd`.
            Command::List(list) => return self.printed(&list.first, scope),
            _ => return None,
        };
        let words = Vec::from_iter([&simple.name].into_iter().chain(&simple.args).map(literal));
        let last = || Some(self.of(simple.args.last()?, scope));
        match words.as_slice() {
            [Some("pwd"), ..] => Some(vec![".".into()]),
            [Some("dirname"), ..] => last().map(parents),
            [Some("cd" | "realpath" | "readlink"), ..] | [Some("builtin"), Some("cd"), ..] => {
                last()
            }
            [Some("git"), .., Some("--show-toplevel")] => Some(vec![PROJECT.into()]),
            [Some("jq"), .., Some(filter)] if filter.starts_with(".cwd") => Some(vec![".".into()]),
            _ => None,
        }
    }
}

pub(super) fn key(name: &str, scope: Scope) -> String {
    match name.starts_with(|c: char| c.is_ascii_digit()) {
        true => format!("{} {name}", scope.function),
        false => name.into(),
    }
}

fn parents(paths: Vec<String>) -> Vec<String> {
    let parent = |path: String| {
        if path.ends_with(UNKNOWN) {
            path
        } else {
            path + "/.."
        }
    };
    paths.into_iter().map(parent).collect()
}
