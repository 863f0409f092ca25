//! What a search's pattern tells of the lines that it can find.

use crate::flow::is_secret_name;
use crate::text::in_list;

const SETTING_ENDINGS: &str =
    "NAME PORT HOST ENV MODE REGION LEVEL MODEL DIR ENABLED TIMEOUT VERSION FILTER PROVIDER";
/// The words are repeated for each file that is searched.
const MAX_PATTERN_BYTES: usize = 512;
/// These come before the first word of a choice, and match nothing that is certain.
const OPENINGS: &[&str] = &["^", "(", "\\(", "\\b", "\\<", "\\s*", ".*"];

/// Words of which each match of `pattern` has one: the start of each of its choices. It is empty if
/// that cannot be told. A word keeps its `^` if it has to start the line. This holds for every dialect of
/// `grep` and `rg`.
pub fn searched_words(pattern: &str) -> Vec<String> {
    // A repetition may be of no times at all.
    let is_repeated =
        |rest: &str| (rest.trim_start_matches(['+', '\\'])).starts_with(['?', '*', '{']);
    // In `^(A|B)`, each choice starts the line.
    let is_one_group = pattern.starts_with("^(")
        && pattern.matches('(').count() == 1
        && !pattern.contains(['\n', '[', '\\'])
        && pattern
            .split_once(')')
            .is_some_and(|(_, rest)| !rest.contains('|'));
    let first_word = |whole: &str| {
        let mut choice = whole;
        while let Some(rest) = OPENINGS.iter().find_map(|it| choice.strip_prefix(it)) {
            choice = rest;
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let rest = choice.trim_start_matches(is_plain);
        let optional = usize::from(is_repeated(rest));
        let word = choice.get(..(choice.len() - rest.len()).checked_sub(optional)?)?;
        let opening = whole.strip_suffix(choice)?;
        let is_anchored = match is_one_group {
            true => matches!(opening, "" | "^("),
            false => opening == "^",
        };
        (!word.is_empty()).then(|| [if is_anchored { "^" } else { "" }, word].concat())
    };
    let mut after_groups = pattern.split(')').skip(1);
    if pattern.len() > MAX_PATTERN_BYTES || !pattern.is_ascii() || after_groups.any(is_repeated) {
        return Vec::new();
    }
    Option::from_iter(pattern.split(['|', '\n']).map(first_word)).unwrap_or_default()
}

/// Whether a match of `pattern` ends at the first `=` of its line, as one of `^[A-Z_]*=` does.
pub(super) fn matches_only_names(pattern: &str) -> bool {
    let name = pattern
        .trim_end_matches('=')
        .replace("[^=]", "")
        .replace("[^#=]", "")
        .replace("\\w", "");
    let is_literal = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_^(|)".contains(c));
    is_literal
        || (name.strip_prefix('^'))
            .is_some_and(|name| !name.contains(['=', '.', '^', '|', '\\', ':']))
}

/// Whether a search for `pattern` picks variables by their whole names, as `^(HOST|PORT)=` and
/// `^APP_NAME` do, and none of them can be a secret.
pub fn finds_only_settings(pattern: &str) -> bool {
    let is_plain = |name: &str| {
        // Frameworks put such a variable into the pages that they serve.
        let name = match name.contains("PUBLIC_") {
            true => name.strip_suffix("_URL").unwrap_or(name),
            false => name,
        };
        !name.is_empty()
            && name
                .bytes()
                .all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_')
            && !is_secret_name(name)
            && !["KEY", "PASS", "PW", "AUTH", "URL", "URI", "CRED", "SALT"]
                .iter()
                .any(|it| name.contains(it))
    };
    let names = pattern
        .strip_prefix('^')
        .and_then(|it| it.strip_suffix('='));
    let are_plain = |names: &str| {
        let group = names.strip_suffix(')').and_then(|it| it.split_once('('));
        let (start, ends) = group.unwrap_or(("", names));
        ends.split('|')
            .all(|end| is_plain(&format!("{start}{end}")))
    };
    // A name with such a last word is hardly the start of another. Without `^` or `=`, it could be
    // found in another variable's value.
    let is_whole = |name: &str| {
        let is_anchored = name.starts_with('^') || name.contains('=');
        let name = name.trim_start_matches('^').trim_end_matches(['=', '\\']);
        is_anchored
            && is_plain(name)
            && name
                .rsplit_once('_')
                .is_some_and(|(_, last)| in_list(SETTING_ENDINGS, last))
    };
    // `^\[` finds the names of an INI file's sections.
    names.is_some_and(are_plain) || pattern == "^\\[" || pattern.split('|').all(is_whole)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_choice_gives_its_first_word() {
        for (pattern, words) in [
            ("PORT", &["PORT"][..]),
            ("^(DB_HOST|PORT)=", &["^DB_HOST", "^PORT"]),
            ("REDIS\\|ipfs.*provider", &["REDIS", "ipfs"]),
            ("^(A|B)=|C", &["A", "B", "C"]),
            ("^A|B", &["^A", "B"]),
            ("URLS?", &["URL"]),
            ("PORT|", &[]),
            ("(PORT)?=", &[]),
            ("[A-Z]*KEY", &[]),
            ("PORT\u{fffd}", &[]),
        ] {
            assert_eq!(searched_words(pattern), words, "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4096,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_line_that_matches_has_one_of_the_words(
            pattern in r"(a|b|ab|ba|\||\(|\)|\^|\?|\*|\+|\.|\{0,1\}|\[a\|b\]){1,7}",
            line in "[abc]{0,4}",
        ) {
            let words = searched_words(&pattern);
            let matches = regex_lite::Regex::new(&pattern).is_ok_and(|it| it.is_match(&line));
            let line = format!("^{line}");
            prop_assert!(words.is_empty() || !matches || words.iter().any(|it| line.contains(it)));
        }
    }
}
