//! Checks a `sed` script: its commands, and each regular expression in it.

use crate::refusal::Attempt;
use crate::regex;

pub(crate) fn check(script: &str, is_extended: bool) -> Result<(), Attempt> {
    let unknown = || format!("use the sed script `{script}`");
    let mut rest = script;
    loop {
        // Line numbers and what joins addresses and commands need no check.
        rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || " \t\n;,!${}".contains(c));
        let mut chars = rest.chars();
        let Some(command) = chars.next() else {
            return Ok(());
        };
        rest = chars.as_str();
        match command {
            '/' => {
                let (pattern, after) = delimited(rest, '/', true).ok_or_else(unknown)?;
                regex::check_for_sed(pattern, is_extended, false)?;
                rest = after.trim_start_matches('I');
            }
            's' | 'y' => {
                let delimiter = chars.next().ok_or_else(unknown)?;
                let (pattern, after) =
                    delimited(chars.as_str(), delimiter, command == 's').ok_or_else(unknown)?;
                let (_, flags) = delimited(after, delimiter, false).ok_or_else(unknown)?;
                if command == 's' {
                    // An escaped delimiter is an ordinary character.
                    let escaped = if is_extended == "(){}+?|".contains(delimiter) {
                        "\\"
                    } else {
                        ""
                    };
                    let pattern = pattern
                        .replace(&format!("\\{delimiter}"), &format!("{escaped}{delimiter}"));
                    regex::check_for_sed(&pattern, is_extended, true)?;
                }
                rest = flags.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiI".contains(c));
            }
            ':' | 'b' | 't' | 'T' => rest = rest.trim_start_matches(|c| !matches!(c, ';' | '\n')),
            'p' | 'P' | 'd' | 'D' | 'q' | 'n' | 'N' | 'h' | 'H' | 'g' | 'G' | 'x' | '=' => {}
            _ => return Err(unknown()),
        }
    }
}

/// The text before the next `delimiter` that is not escaped, and the text after it.
fn delimited(text: &str, delimiter: char, is_pattern: bool) -> Option<(&str, &str)> {
    let (mut chars, mut bracket) = (text.char_indices(), None);
    while let Some((at, c)) = chars.next() {
        match (c, bracket) {
            (']', Some(start)) => {
                let inside = text.get(start..at)?;
                let ends_class = inside.ends_with(':') && inside.contains("[:");
                bracket = bracket.filter(|_| ends_class || matches!(inside, "" | "^"));
            }
            (_, Some(_)) => {}
            ('\\', None) => _ = chars.next(),
            _ if c == delimiter => return Some((text.get(..at)?, chars.as_str())),
            ('[', None) if is_pattern => bracket = Some(at + 1),
            _ => {}
        }
    }
    None
}
