//! Finds the calls that print a variable of the environment, or all of them, just as it is.
//!
//! Code that only tests or measures a secret also has it inside a `print`, so any other form is left alone.

use super::tokens::Token::{self, Name, Punct, Text};
use crate::shell::Shell;
use crate::text::in_list;

const PRINTERS: &str = "print pprint log dir";
/// These show all of their argument.
const FORMATTERS: &str = "dict dumps stringify";

/// The tags of what such calls print.
pub(super) fn printed_variables(shell: &mut Shell, mut tokens: &[Token]) -> String {
    let mut printed = String::new();
    while let [first, rest @ ..] = tokens {
        if let (Name(function), [Punct('('), arguments @ ..]) = (first, rest)
            && in_list(PRINTERS, function)
        {
            printed += &match whole_argument(arguments) {
                Some(Some(name)) => shell.variable(name),
                Some(None) => shell.environment(),
                None => String::new(),
            };
        }
        tokens = rest;
    }
    crate::flow::tags(&printed)
}

/// The name of the variable that `arguments` start with, or `Some(None)` for the whole environment.
fn whole_argument<'a>(mut arguments: &'a [Token]) -> Option<Option<&'a str>> {
    loop {
        arguments = match arguments {
            [Text(_), Punct(',' | '+'), rest @ ..] => rest,
            [Name("JSON" | "json"), Punct('.'), rest @ ..] => rest,
            [Name(function), Punct('('), rest @ ..] if in_list(FORMATTERS, function) => rest,
            _ => break,
        };
    }
    let [
        Name("os" | "process"),
        Punct('.'),
        Name("env" | "environ" | "getenv"),
        lookup @ ..,
    ] = arguments
    else {
        return None;
    };
    let (name, rest) = match lookup {
        [
            Punct('.'),
            Name("get"),
            Punct('('),
            Text(name),
            Punct(')'),
            rest @ ..,
        ]
        | [Punct('(' | '['), Text(name), Punct(')' | ']'), rest @ ..] => {
            (Some(name.as_str()), rest)
        }
        [Punct('.'), Name(name), rest @ ..] => (Some(*name), rest),
        rest => (None, rest),
    };
    matches!(rest, [Punct(')' | ','), ..]).then_some(name)
}
