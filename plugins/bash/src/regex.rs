//! Regular expressions in the dialects that scripts use, as far as Rust's engine agrees with them.

use std::collections::HashSet;
use std::iter::Peekable;

use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

use crate::refusal::Attempt;

const SPECIAL: &str = r"\.+*?()|[]{}^$#&-~";
/// Comparing two automata stops at this many pairs of states.
const MAX_STATES: usize = 2000;

/// A character of a pattern, and whether the shell has quoted it.
type Token = (char, bool);

fn unknown(pattern: &str) -> Attempt {
    format!("use the regular expression `{pattern}`")
}

/// Translates the right side of `=~`. `parts` alternate between `q` or `u`, for quoted or unquoted,
/// and a text. With `shows_match`, the script may look at what was matched.
pub(crate) fn of_operand(parts: &[String], shows_match: bool) -> Result<String, Attempt> {
    let (parts, _) = parts.as_chunks();
    let tokens =
        (parts.iter()).flat_map(|[kind, text]| text.chars().map(move |c| (c, kind == "q")));
    let pattern = extended(tokens).filter(|it| !shows_match || prefers_longest(it));
    pattern.ok_or_else(|| unknown(&String::from_iter(parts.iter().map(|[_, text]| &**text))))
}

/// Checks a pattern of `sed`. With `replaces`, it matters how much of the text it matches.
pub(crate) fn check_for_sed(
    pattern: &str,
    is_extended: bool,
    replaces: bool,
) -> Result<(), Attempt> {
    let (mut tokens, mut chars) = (Vec::new(), pattern.chars());
    while let Some(c) = chars.next() {
        let (c, is_escaped) = if c == '\\' {
            (chars.next().unwrap_or(c), true)
        } else {
            (c, false)
        };
        // In a basic pattern, these are operators only after a backslash.
        let is_swapped = !is_extended && "(){}+?|".contains(c);
        match (c, is_escaped != is_swapped) {
            ('<' | '>', true) => return Err(unknown(pattern)),
            ('n', true) => tokens.push('\n'),
            ('t', true) => tokens.push('\t'),
            (_, true) => tokens.extend(['\\', c]),
            (_, false) => tokens.push(c),
        }
    }
    let is_lazy = tokens
        .array_windows()
        .any(|it| matches!(it, [a, '*' | '+', '?'] if *a != '\\'));
    let translated = extended(tokens.into_iter().map(|c| (c, false)));
    match translated.filter(|it| !is_lazy && (!replaces || prefers_longest(it))) {
        Some(_) => Ok(()),
        None => Err(unknown(pattern)),
    }
}

/// A POSIX extended expression, with GNU's escapes, in Rust's syntax.
fn extended(tokens: impl Iterator<Item = Token>) -> Option<String> {
    let mut tokens = tokens.peekable();
    // Unlike Rust's, POSIX's dot matches a line break.
    let (mut out, mut depth, mut has_atom) = (String::from("(?s)"), 0_usize, false);
    while let Some((c, is_quoted)) = tokens.next() {
        let could_repeat = std::mem::replace(&mut has_atom, true);
        match c {
            _ if is_quoted => push_literal(&mut out, c),
            '\\' => match tokens.next()?.0 {
                c @ ('w' | 'W' | 's' | 'S' | 'b' | 'B') => out.extend(['\\', c]),
                '<' => out += r"\b{start}",
                '>' => out += r"\b{end}",
                '1'..='9' | '`' | '\'' => return None,
                c => push_literal(&mut out, c),
            },
            '[' => out += &bracket(&mut tokens)?,
            '*' | '+' | '?' | '{' if !could_repeat => return None,
            '*' | '+' | '?' => {
                // POSIX has no lazy repetition: `a+?` is `(a+)?`.
                let is_optional = tokens.next_if_eq(&('?', false)).is_some();
                out.push(if is_optional && c == '+' { '*' } else { c });
                has_atom = false;
            }
            '{' => {
                let mut counts = String::new();
                while let Some((c, _)) = tokens.next_if(|(c, _)| c.is_ascii_digit() || *c == ',') {
                    counts.push(c);
                }
                tokens
                    .next_if_eq(&('}', false))
                    .filter(|_| !counts.is_empty())?;
                out += &format!("{{0{counts}}}");
                has_atom = false;
            }
            '(' | '|' | '^' | '$' => {
                (depth, has_atom) = (depth + usize::from(c == '('), false);
                out.push(c);
            }
            ')' => {
                depth = depth.checked_sub(1)?;
                out.push(c);
            }
            '.' => out.push(c),
            _ => push_literal(&mut out, c),
        }
    }
    // bashkit would take a pattern that it cannot compile for one that does not match.
    regex_automata::util::syntax::parse(&out).ok().map(|_| out)
}

fn push_literal(out: &mut String, c: char) {
    match c {
        // The pattern passes through a command substitution, which drops final line breaks.
        '\n' => *out += r"\n",
        _ if SPECIAL.contains(c) => out.extend(['\\', c]),
        _ => out.push(c),
    }
}

/// A bracket expression, after its `[`. A backslash is an ordinary character in it.
fn bracket(tokens: &mut Peekable<impl Iterator<Item = Token>>) -> Option<String> {
    let mut out = String::from("[");
    out.extend(tokens.next_if_eq(&('^', false)).map(|(c, _)| c));
    let start = out.len();
    loop {
        let (c, _) = tokens.next()?;
        match (c, tokens.peek()?.0) {
            (']', _) if out.len() > start => return Some(out + "]"),
            ('[', '.' | '=') => return None,
            ('[', ':') => {
                let name = tokens.by_ref().map(|(c, _)| c).take_while(|c| *c != ']');
                out += class(&String::from_iter(name))?;
            }
            ('-', next) if out.len() > start && next != ']' => out.push('-'),
            _ => push_literal(&mut out, c),
        }
        if out.len() > start && tokens.next_if(|(c, _)| *c == ']').is_some() {
            return Some(out + "]");
        }
    }
}

/// The members of a class such as `:alpha:`, in a UTF-8 locale.
fn class(name: &str) -> Option<&'static str> {
    Some(match name {
        ":alpha:" => r"\p{Alphabetic}",
        ":alnum:" => r"\p{Alphabetic}0-9",
        ":upper:" => r"\p{Uppercase}",
        ":lower:" => r"\p{Lowercase}",
        ":digit:" => "0-9",
        ":xdigit:" => "0-9A-Fa-f",
        ":space:" => {
            r"\t-\r \x{1680}\x{2000}-\x{2006}\x{2008}-\x{200A}\x{2028}\x{2029}\x{205F}\x{3000}"
        }
        ":blank:" => r"\t \x{1680}\x{2000}-\x{2006}\x{2008}-\x{200A}\x{205F}\x{3000}",
        ":punct:" => r"\p{P}\p{S}",
        ":cntrl:" => r"\p{Cc}",
        ":print:" => r"\P{Cc}",
        ":graph:" => r"[^\p{Cc}\s]",
        _ => return None,
    })
}

/// Whether Rust's engine, which takes the first alternative that matches, matches as much of any
/// ASCII text as POSIX's, which takes the longest.
fn prefers_longest(pattern: &str) -> bool {
    if !pattern.replace(r"\|", "").contains('|') && !pattern.contains(")?") {
        return true;
    }
    let agrees = || {
        let automaton = |kind| {
            let config = DFA::config().match_kind(kind).unicode_word_boundary(true);
            // Clearing the cache would give the states other names.
            let config = config.minimum_cache_clear_count(Some(0));
            let dfa = DFA::builder().configure(config).build(pattern).ok()?;
            Some((dfa.create_cache(), dfa))
        };
        let (mut first_cache, first) = automaton(MatchKind::LeftmostFirst)?;
        let (mut all_cache, all) = automaton(MatchKind::All)?;
        let bytes = all.byte_classes().representatives(..0x80_u8);
        let bytes = Vec::from_iter(bytes.filter_map(|unit| unit.as_u8()));
        let mut pending = Vec::new();
        for before in [None, Some(b' '), Some(b'a')] {
            let start = start::Config::new()
                .anchored(Anchored::Yes)
                .look_behind(before);
            let a = first.start_state(&mut first_cache, &start).ok()?;
            pending.push((a, all.start_state(&mut all_cache, &start).ok()?));
        }
        let mut seen = HashSet::new();
        while let Some((a, b)) = pending.pop() {
            if b.is_dead() || !seen.insert((a, b)) {
                continue;
            }
            let a_ends = first.next_eoi_state(&mut first_cache, a).ok()?;
            let b_ends = all.next_eoi_state(&mut all_cache, b).ok()?;
            let stops_short =
                b.is_match() && !a.is_match() || b_ends.is_match() && !a_ends.is_match();
            if stops_short || seen.len() > MAX_STATES {
                return None;
            }
            for &byte in &bytes {
                let a = first.next_state(&mut first_cache, a, byte).ok()?;
                pending.push((a, all.next_state(&mut all_cache, b, byte).ok()?));
            }
        }
        Some(())
    };
    agrees().is_some()
}

/// A pattern of `jq` or `grep -P`, in the syntax of bashkit's engine for those.
pub(crate) fn perl(pattern: &str) -> Result<String, Attempt> {
    let (mut out, mut chars, mut in_class) = (String::new(), pattern.chars().peekable(), false);
    while let Some(c) = chars.next() {
        match (c, chars.peek().copied()) {
            ('\\', Some(next))
                if "dDsSwWbBnrtAzK".contains(next) || next.is_ascii_punctuation() =>
            {
                // To Rust, `\<` and `\>` are the edges of a word.
                out.extend(
                    (!"<>".contains(next))
                        .then_some(c)
                        .into_iter()
                        .chain(chars.next()),
                );
            }
            ('\\', _) => return Err(unknown(pattern)),
            ('[', _) | ('&', Some('&')) | ('-', Some('-')) | ('~', Some('~')) if in_class => {
                return Err(unknown(pattern));
            }
            ('(', Some('?')) if !in_class => {
                let mut after = chars.clone().skip(1);
                let is_known = matches!(
                    (after.next(), after.next()),
                    (Some(':' | '=' | '!' | '<'), _) | (Some('i'), Some(')' | ':'))
                );
                is_known
                    .then(|| out.push(c))
                    .ok_or_else(|| unknown(pattern))?;
            }
            // It also matches before a final line break.
            ('$', _) if !in_class => out += r"(?=\n?\z)",
            _ => {
                in_class =
                    c == '[' || in_class && (c != ']' || out.ends_with('[') || out.ends_with("[^"));
                out.push(c);
            }
        }
    }
    Ok(out)
}
