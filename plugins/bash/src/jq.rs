//! Checks a `jq` filter, and translates the regular expressions in it.
//!
//! A function that bashkit's `jq` lacks needs no check here, since the filter then does not compile.

use serde_json::Value;

use crate::refusal::Attempt;
use crate::regex;

/// Their first argument is a regular expression.
const MATCHERS: &[&str] = &["test", "match", "capture", "scan", "splits", "sub", "gsub"];
/// These depend on the machine, or differ from jq's.
const REFUSED: &[&str] = &[
    "import",
    "include",
    "localtime",
    "strflocaltime",
    "input_line_number",
    "getpath",
];

pub(crate) fn prepare(filter: &str) -> Result<String, Attempt> {
    let (mut out, mut rest) = (String::new(), filter);
    // For each open parenthesis, whether it is that of a string's `\(`.
    let (mut open, mut in_string) = (Vec::new(), false);
    while let Some(first) = rest.chars().next() {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let length = match first {
            '\\' if in_string => rest.chars().take(2).map(char::len_utf8).sum(),
            '#' if !in_string => rest.find('\n').unwrap_or(rest.len()),
            _ if !in_string && is_name(first) => rest.find(|c| !is_name(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        let is_function = !in_string && !out.ends_with(['.', '$']);
        (out, rest) = (out + token, after);
        match token {
            "\"" => in_string = !in_string,
            "\\(" | "(" if in_string == (token != "(") => open.push(std::mem::take(&mut in_string)),
            ")" if !in_string => in_string = open.pop().unwrap_or_default(),
            _ if is_function && REFUSED.contains(&token) => {
                return Err(format!("use jq's `{token}`"));
            }
            _ if is_function && let Some(argument) = rest.trim_start().strip_prefix('(') => {
                let literal = string_argument(argument);
                // With a second argument, `split` too takes a regular expression.
                let splits =
                    token == "split" && literal.as_ref().is_none_or(|(_, it)| it.starts_with(';'));
                if MATCHERS.contains(&token) || splits {
                    let (pattern, after) =
                        literal.ok_or(format!("give jq's `{token}` a computed pattern"))?;
                    out += &format!("({}", Value::from(regex::perl(&pattern)?));
                    open.push(false);
                    rest = after;
                }
            }
            _ => {}
        }
    }
    Ok(out)
}

/// The string that is the whole argument at the start of `text`, and the text after it.
fn string_argument(text: &str) -> Option<(String, &str)> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter();
    let string = strings.next()?.ok()?;
    let after = text.get(strings.byte_offset()..)?.trim_start();
    after.starts_with([')', ';']).then_some((string, after))
}
