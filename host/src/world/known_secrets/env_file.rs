//! Reads `.env` files.
//!
//! The libraries for this expand `$NAME` and refuse lines that other languages' loaders accept. We
//! need each value as it is written, from whatever lines can be read.

use aho_corasick::AhoCorasick;

/// A search has few words, and finding many would take long.
const MAX_WORD_BYTES: usize = 4096;
/// A name is repeated for each place at which its value is found.
const MAX_NAME_BYTES: usize = 128;
const EXAMPLE_WORDS: &[&str] = &[
    "defaults", "dist", "example", "sample", "template", "tmpl", "tpl",
];
/// A file such as `env.ts` is code.
const CODE_ENDINGS: &[&str] = &[
    "c", "cjs", "cpp", "go", "h", "java", "js", "json", "md", "mjs", "php", "py", "rb", "rs", "ts",
];

/// Whether this is the name of an environment file, or of an example of one.
pub(super) fn has_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_code = name
        .rsplit_once('.')
        .is_some_and(|(_, it)| CODE_ENDINGS.contains(&it));
    let is_named = name
        .split('.')
        .any(|part| matches!(part, "env" | "envrc" | "flaskenv"))
        || [".env-", ".env_", ".dev.vars", ".secrets"]
            .iter()
            .any(|it| name.starts_with(it));
    is_named && !is_code
}

pub(super) fn is_example(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.split(['.', '-', '_'])
        .any(|word| EXAMPLE_WORDS.contains(&word))
}

/// Each name and its value, and whether any line is neither an assignment nor a comment.
pub(super) fn parse(mut text: &str) -> (Vec<(&str, &str)>, bool) {
    let (mut assignments, mut has_other_lines) = (Vec::new(), false);
    while !text.is_empty() {
        text = text.trim_start();
        let line = text.split(['\n', '\r']).next().unwrap_or_default();
        let mut length = line.len();
        match name(line) {
            Some((name, start)) => {
                let (value, used) =
                    value(text.get(start..).unwrap_or_default(), line.len() - start);
                assignments.push((name, value));
                // As in `A="1"; export B=2`.
                let rest = text.get(start + used..).unwrap_or_default();
                let rest = rest.split(['\n', '\r']).next().unwrap_or_default();
                has_other_lines |= !rest.trim().is_empty() && !rest.trim().starts_with('#');
                length = start + used + rest.len();
            }
            None => has_other_lines |= !line.is_empty() && !line.starts_with('#'),
        }
        text = text.get(length..).unwrap_or_default();
    }
    (assignments, has_other_lines)
}

/// What follows the `#` on each line.
pub(super) fn comments(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split(['\n', '\r']);
    lines.filter_map(|line| Some(line.split_once('#')?.1.trim_start_matches('#')))
}

/// The lines that have one of `words`, in any case. `None` if they cannot be judged apart from the rest.
pub(super) fn lines_with(text: &str, words: &[String]) -> Option<String> {
    if words.iter().map(|it| it.len() + 1).sum::<usize>() > MAX_WORD_BYTES {
        return None;
    }
    let words = words.iter().map(|word| match word.strip_prefix('^') {
        Some(start) => format!("\n{start}"),
        None => word.clone(),
    });
    let mut builder = AhoCorasick::builder();
    let finder = builder.ascii_case_insensitive(true).build(words).ok()?;
    // One line of a longer value may look like an assignment.
    let is_cut = |(_, value): &(&str, &str)| value.contains('\n') && finder.is_match(value);
    let lines = text
        .split_inclusive('\n')
        .filter(|it| finder.is_match(&format!("\n{it}")));
    (!parse(text).0.iter().any(is_cut)).then(|| lines.collect())
}

/// The name that `line` assigns to, and where its value starts.
fn name(line: &str) -> Option<(&str, usize)> {
    let (name, value) = line.split_once('=')?;
    let name = name.strip_prefix("export ").unwrap_or(name).trim();
    let is_name = name
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || b"_.-".contains(&it));
    (is_name && (1..=MAX_NAME_BYTES).contains(&name.len()))
        .then(|| (name, line.len() - value.trim_start().len()))
}

/// The value at the start of `text`, and how many bytes it takes. Only a quoted one can be longer
/// than the `line_bytes` that are left of its line.
fn value(text: &str, line_bytes: usize) -> (&str, usize) {
    for quote in ['"', '\'', '`'] {
        if let Some((inside, _)) = text.strip_prefix(quote).and_then(|it| it.split_once(quote)) {
            return (inside, inside.len() + 2);
        }
    }
    let line = text.get(..line_bytes).unwrap_or_default();
    (line.split(" #").next().unwrap_or(line).trim(), line_bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hookwall_tests::seeded(512))]

        #[test]
        fn a_value_is_read_back_however_its_line_is_written(
            value in "[a-zA-Z0-9$=/+#é]{1,12}",
            before in "(export )?",
            equals in " ?= ?",
            quote in "[\"']?",
            end in "( # a note)?(\n|\r\n|\r)",
        ) {
            let text = format!("# Top{end}{before}KEY{equals}{quote}{value}{quote}{end}{end}B=2");
            prop_assert_eq!(parse(&text), (vec![("KEY", &*value), ("B", "2")], false));
        }

        #[test]
        fn no_text_makes_it_panic(text in "[a=\"'`# \n\r\u{a0}é]{0,24}") {
            prop_assert!(parse(&text).0.iter().all(|(_, value)| text.contains(value)));
        }
    }

    #[test]
    fn what_is_not_understood_is_noted() {
        assert_eq!(parse("A='1'; export B=2"), (vec![("A", "1")], true));
        assert_eq!(parse(&format!("{}=1", "A".repeat(129))), (vec![], true));
    }

    #[test]
    fn a_quoted_value_may_have_several_lines() {
        assert_eq!(
            parse("A=\"one\ntwo\"\nnot an assignment"),
            (vec![("A", "one\ntwo")], true)
        );
    }
}
