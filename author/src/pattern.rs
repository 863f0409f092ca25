//! Searches a script's text.

use regex_lite::Regex;

/// Whether the regular expression `pattern` matches anywhere in `text`.
pub(crate) fn has(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|it| it.is_match(text))
}
