//! Splits Python into tokens.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Token {
    /// A name, a keyword, a number or an operator.
    Word(String),
    Text(String),
    /// The start of a line, with its indent.
    Line(usize),
}

/// The error names what is not supported.
pub(super) fn split(code: &str) -> Result<Vec<Token>, String> {
    let code = format!("\n{code}");
    let (mut tokens, mut chars, mut depth) = (Vec::new(), code.chars().peekable(), 0);
    while let Some(c) = chars.next() {
        let mut take_while = |wanted: fn(&char) -> bool| {
            String::from_iter(std::iter::from_fn(|| chars.next_if(wanted)))
        };
        match c {
            '\n' if depth == 0 => {
                tokens.pop_if(|last| matches!(last, Token::Line(_)));
                tokens.push(Token::Line(take_while(|c| *c == ' ').len()));
            }
            ' ' | '\n' => {}
            '#' => _ = take_while(|c| *c != '\n'),
            '\'' | '"' => tokens.push(Token::Text(string(&mut chars, c)?)),
            '=' | '!' => tokens.push(Token::Word(format!("{c}{}", take_while(|c| *c == '=')))),
            '(' | '[' | '{' | ')' | ']' | '}' | ',' | ':' | ';' | '.' | '+' => {
                depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
                tokens.push(Token::Word(c.into()));
            }
            _ if c.is_ascii_alphanumeric() || c == '_' => {
                let rest = take_while(|c| c.is_ascii_alphanumeric() || *c == '_');
                tokens.push(Token::Word(format!("{c}{rest}")));
            }
            _ => return Err(format!("{c:?}")),
        }
    }
    tokens.pop_if(|last| matches!(last, Token::Line(_)));
    Ok(tokens)
}

fn string(chars: &mut Peekable<Chars>, quote: char) -> Result<String, String> {
    let mut text = String::new();
    loop {
        text.push(match chars.next() {
            Some(c) if c == quote => return Ok(text),
            Some('\\') => match chars.next() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some('r') => '\r',
                Some(c @ ('\\' | '\'' | '"')) => c,
                _ => return Err("this escape".into()),
            },
            Some('\n') | None => return Err("this string".into()),
            Some(c) => c,
        });
    }
}
