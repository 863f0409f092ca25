//! Which rules the text for a database falls under.

use hookwall_shell::{Query, QueryLanguage};

const DROPPED: &[&str] = &[
    "database",
    "schema",
    "table",
    "keyspace",
    "owned",
    "column",
    "tablespace",
    "partition",
];

pub(crate) fn judge(query: &Query) -> Vec<&'static str> {
    let text = query.text.to_lowercase();
    match query.language {
        QueryLanguage::Redis => text.lines().filter_map(redis).collect(),
        QueryLanguage::Mongo => mongo(&code(&text, "//")).into_iter().collect(),
        // A `WITH` can hold statements too.
        _ => code(&text, "--")
            .replace(" as (delete", "; delete")
            .split(';')
            .filter_map(sql)
            .collect(),
    }
}

/// `text` without its comments, and with a `?` for each string.
fn code(mut text: &str, comment: &str) -> String {
    let mut code = String::new();
    while let Some(first) = text.chars().next() {
        let (opening, closing, stand_in) = match first {
            '\'' => ("'", "'", '?'),
            '"' => ("\"", "\"", '?'),
            '/' if text.starts_with("/*") => ("/*", "*/", ' '),
            _ if text.starts_with(comment) => (comment, "\n", ' '),
            // A client's own command, such as `\c shop`, ends with its line.
            '\\' => ("\\", "\n", ';'),
            _ => ("", "", first),
        };
        code.push(stand_in);
        text = match opening {
            "" => text.get(first.len_utf8()..),
            _ => text
                .get(opening.len()..)
                .and_then(|rest| rest.split_once(closing))
                .map(|(_, rest)| rest),
        }
        .unwrap_or_default();
    }
    code
}

fn sql(statement: &str) -> Option<&'static str> {
    let words: Vec<_> = statement
        .split(|c: char| c.is_whitespace() || "()".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    let is_unconditional = match words.splitn(2, |word| *word == "where").nth(1) {
        Some(condition) => matches!(condition.concat().as_str(), "1" | "1=1" | "true"),
        None => !words
            .iter()
            .any(|word| matches!(*word, "limit" | "join" | "using")),
    };
    let start = words
        .iter()
        .position(|word| !matches!(*word, "do" | "$$" | "begin" | "go"))?;
    match words.get(start..)? {
        ["drop", kind, ..] if DROPPED.contains(kind) => Some("db-drop"),
        ["alter", "table", rest @ ..]
            if rest
                .windows(2)
                .any(|pair| matches!(pair, ["drop", kind] if DROPPED.contains(kind))) =>
        {
            Some("db-drop")
        }
        ["truncate", _, ..] => Some("db-empty"),
        ["delete", "from", ..] | ["update", _, "set", ..] if is_unconditional => Some("db-empty"),
        _ => None,
    }
}

fn redis(line: &str) -> Option<&'static str> {
    let words: Vec<_> = line.split_whitespace().collect();
    match words.as_slice() {
        ["flushall" | "flushdb", ..] | ["del" | "unlink", "*"] => Some("db-empty"),
        ["eval", ..] => {
            (line.contains("flushall") || line.contains("flushdb")).then_some("db-empty")
        }
        _ => None,
    }
}

fn mongo(code: &str) -> Option<&'static str> {
    let code: String = code.split_whitespace().collect();
    let has = |calls: &[&str]| calls.iter().any(|call| code.contains(call));
    if has(&["dropdatabase(", "dropdatabase:", ".drop("]) {
        Some("db-drop")
    } else {
        has(&["deletemany({})", "deletemany()", ".remove({})"]).then_some("db-empty")
    }
}
