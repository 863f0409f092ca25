//! Calls the parser, and keeps it away from the inputs on which it is quadratic.

use std::mem;
use std::ops::Range;

use shuck_ast::{Span, StmtSeq};
use shuck_parser::parser::Parser;
use shuck_parser::{ShellDialect, ShellProfile};

use crate::Gap;

/// This many levels fit the stack that a guest has by default.
const MAX_DEPTH: usize = 24;
/// The densest scripts take about three.
const STEPS_PER_BYTE: usize = 16;
const MAX_OPEN_BRACKETS: usize = 256;
/// For each `$(` in a string, the parser walks from the start of that string.
const MAX_RESCANNED_BYTES: usize = 16 << 20;
const LONG_HEREDOC_BYTES: usize = 2048;

/// The tree's spans are valid in `source`, and its text must be read from there.
pub(crate) fn parse(source: &str) -> Result<StmtSeq, Gap> {
    // Hiding `$(` from the parser hides nothing from us, even where a guess at
    // a heredoc was wrong: `expand` reads each word from `source`.
    let mut masked = String::with_capacity(source.len());
    let mut cost = Cost::default();
    for body in long_heredocs(source)
        .into_iter()
        .chain(std::iter::once(source.len()..source.len()))
    {
        let code = source.get(masked.len()..body.start).unwrap_or_default();
        cost.add(code)?;
        mask_braces(code, &mut masked);
        masked.push_str(&source.get(body).unwrap_or_default().replace("$(", "_("));
    }

    let bash = ShellProfile::native(ShellDialect::Bash);
    let steps = source
        .len()
        .saturating_mul(STEPS_PER_BYTE)
        .saturating_add(1024);
    let parsed = Parser::with_limits_and_profile(&masked, MAX_DEPTH, steps, bash).parse();
    match parsed.is_ok() {
        true => Ok(parsed.file.body),
        false => Err(Gap::Syntax),
    }
}

/// The parser ends a word that starts with a brace in the wrong place. It needs
/// to see only the braces of groups and of `${…}`.
fn mask_braces(code: &str, masked: &mut String) {
    let (mut in_parameter, mut is_open) = (0_usize, false);
    let mut pieces = code.split_inclusive(['{', '}']).peekable();
    while let Some(piece) = pieces.next() {
        let Some(text) = piece.strip_suffix(['{', '}']) else {
            return masked.push_str(piece);
        };
        let is_needed = if piece.ends_with('{') {
            in_parameter += usize::from(in_parameter > 0 || text.ends_with('$'));
            is_open = in_parameter == 0
                && !pieces
                    .peek()
                    .is_some_and(|next| next.starts_with([' ', '\t', '\n', '(', '<', '>']));
            !is_open
        } else if in_parameter > 0 {
            in_parameter -= 1;
            true
        } else {
            let follows_group = !mem::take(&mut is_open) && text.ends_with(')');
            follows_group || text.ends_with([' ', '\t', '\n', ';', '&'])
        };
        masked.extend(if is_needed { [piece, ""] } else { [text, "_"] });
    }
}

pub(crate) fn slice(source: &str, span: Span) -> Option<&str> {
    source.get(span.start.offset()..span.end.offset())
}

/// Where the bodies of long heredocs seem to be, going by lines alone.
fn long_heredocs(source: &str) -> Vec<Range<usize>> {
    let mut bodies = Vec::new();
    if source.len() < LONG_HEREDOC_BYTES {
        return bodies;
    }
    let (mut at, mut open) = (0, None);
    for line in source.split_inclusive('\n') {
        match open {
            None => open = delimiter(line).map(|word| (word, at + line.len())),
            Some((word, start)) if line.trim() == word => {
                bodies.extend((at - start >= LONG_HEREDOC_BYTES).then_some(start..at));
                open = None;
            }
            Some(_) => {}
        }
        at += line.len();
    }
    bodies
}

fn delimiter(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("<<")?;
    let rest = rest.trim_start_matches(['-', ' ', '\'', '"', '\\']);
    let word = rest
        .split(|c: char| c.is_whitespace() || "'\"<>|&;()".contains(c))
        .next()?;
    word.starts_with(|c: char| !c.is_ascii_digit() && c != '$')
        .then_some(word)
}

/// An estimate, for a quick refusal. Where it is too low, the plugin's fuel ends the parse.
#[derive(Default)]
struct Cost {
    open_brackets: usize,
    in_string: bool,
    /// Since the last line break outside a string.
    line_bytes: usize,
    rescanned: usize,
}

impl Cost {
    fn add(&mut self, code: &str) -> Result<(), Gap> {
        let mut last = 0;
        for byte in code.bytes() {
            self.line_bytes += 1;
            if (last, byte) == (b'$', b'(') {
                self.rescanned += self.line_bytes;
            }
            match byte {
                b'{' | b'(' => self.open_brackets += 1,
                b'}' | b')' => self.open_brackets = self.open_brackets.saturating_sub(1),
                b'"' if last != b'\\' => self.in_string = !self.in_string,
                b'\n' if !self.in_string => self.line_bytes = 0,
                _ => {}
            }
            if self.open_brackets > MAX_OPEN_BRACKETS || self.rescanned > MAX_RESCANNED_BYTES {
                return Err(Gap::Limit);
            }
            last = byte;
        }
        Ok(())
    }
}
