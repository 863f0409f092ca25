//! Decides which rules a database query triggers.

use std::collections::BTreeSet;

use hookwall_shell::QueryLanguage;

const DROP_TARGETS: &[&str] = &[
    "database",
    "schema",
    "table",
    "keyspace",
    "owned",
    "column",
    "tablespace",
    "partition",
    "measurement",
];

pub(crate) fn judge(language: QueryLanguage, text: &str) -> Vec<&'static str> {
    let text = text.to_lowercase();
    // Only some dialects let a backslash escape a quote, so such a text is read both ways.
    let has_escapes = text.contains("\\'") || text.contains("\\\"");
    let unescaped = has_escapes.then(|| {
        let text = text.replace("\\\\", "_");
        text.replace("\\'", "_").replace("\\\"", "_")
    });
    let variants = unescaped.iter().chain([&text]);
    variants.flat_map(|text| rules(language, text)).collect()
}

/// Whether the name of a database says that tests fill it.
pub(crate) fn is_for_tests(database: &str) -> bool {
    database.ends_with("_test")
        && (database.chars()).all(|c| c.is_alphanumeric() || "_-".contains(c))
}

/// Whether `text`, sent to PostgreSQL's `database`, can reach only databases that are for tests.
pub(crate) fn is_only_for_tests(database: &str, text: &str) -> bool {
    let text = text.to_lowercase();
    let resets_one = |statement: &str| {
        let words = statement.split_whitespace();
        match Vec::from_iter(words.filter(|it| !matches!(*it, "if" | "exists")).take(3))[..] {
            ["drop" | "create", "database", name] => is_for_tests(name.trim_matches('"')),
            ref other => other.is_empty(),
        }
    };
    let ways_out = ["database", "dblink", "owned", "tablespace"];
    is_for_tests(database) && !ways_out.iter().any(|it| text.contains(it))
        || text.split(';').all(resets_one)
}

fn rules(language: QueryLanguage, text: &str) -> Vec<&'static str> {
    match language {
        QueryLanguage::Redis => text.lines().filter_map(redis).collect(),
        QueryLanguage::Mongo => mongo(&strip_literals(text, "//")).into_iter().collect(),
        // A `WITH` clause can contain a `DELETE`, so split that off as a statement.
        _ => {
            let code = strip_literals(text, "--").replace(" as (delete", "; delete");
            let new_names = code.split("rename to ").skip(1);
            let new_names = new_names.filter_map(|it| it.split([';', ' ', '\n']).next());
            let (rebuilt, mut spare) = (BTreeSet::from_iter(new_names), BTreeSet::new());
            // After psql's `\c`, a name means a table of another database.
            let reconnects = text.contains("\\c");
            let judge = |statement| {
                if reconnects {
                    spare.clear();
                }
                sql(statement, &rebuilt, &mut spare)
            };
            code.split(';').filter_map(judge).collect()
        }
    }
}

/// `text` without its comments, and with a `?` for each string.
fn strip_literals(mut text: &str, comment: &str) -> String {
    let mut code = String::new();
    while let Some(first) = text.chars().next() {
        let (opening, closing, replacement) = match first {
            '\'' => ("'", "'", '?'),
            '"' => ("\"", "\"", '?'),
            '/' if text.starts_with("/*") => ("/*", "*/", ' '),
            _ if text.starts_with(comment) => (comment, "\n", ' '),
            // A client's own command, such as `\c shop`, ends with its line.
            '\\' => ("\\", "\n", ';'),
            _ => ("", "", first),
        };
        code.push(replacement);
        let rest = (text.get(opening.len().max(first.len_utf8())..)).unwrap_or_default();
        text = match closing {
            "" => rest,
            _ if let Some((_, after)) = rest.split_once(closing) => after,
            "\n" => "",
            // The quote is never closed, so it opened no string, as in MySQL's `# it's a comment`.
            // Keep the rest as code, so that it cannot hide a statement.
            _ => return code + &rest.replacen('\n', ";", 1),
        };
    }
    code
}

/// `spare` collects the tables that the text has made or copied, so that dropping them loses nothing.
/// A table only counts as copied if it is among those `rebuilt`, whose name another table takes.
fn sql<'a>(
    statement: &'a str,
    rebuilt: &BTreeSet<&str>,
    spare: &mut BTreeSet<&'a str>,
) -> Option<&'static str> {
    // A statement can have millions of words, so they are not collected.
    let words = statement
        .split(|c: char| c.is_whitespace() || c == '(' || c == ')')
        .filter(|word| !word.is_empty());
    let is_unconditional = || {
        let mut condition = words.clone().skip_while(|word| *word != "where");
        match condition.next() {
            Some(_) => {
                let text = String::from_iter(condition.take(6));
                // Every row has an id.
                let of_id = |test| text.strip_suffix(test).is_some_and(|it| it == "id");
                // This leaves out only the rows in which there is nothing to lose.
                let is_emptying = text.strip_suffix("isnotnull").is_some_and(|column| {
                    let mut triples = words
                        .clone()
                        .zip(words.clone().skip(1).zip(words.clone().skip(2)));
                    triples.any(|(name, rest)| {
                        name == column && matches!(rest, ("=", "null" | "null,"))
                    })
                });
                matches!(&*text, "1" | "1=1" | "true" | "id=id")
                    || ["isnotnull", ">0", ">=0", "!=0", "<>0"]
                        .into_iter()
                        .any(of_id)
                    || is_emptying
            }
            None => !(words.clone()).any(|word| matches!(word, "limit" | "join" | "using")),
        }
    };
    let mut pairs = words.clone().zip(words.clone().skip(1));
    let start = (words.clone()).skip_while(|word| matches!(*word, "do" | "$$" | "begin" | "go"));
    let start = start.filter(|word| !matches!(*word, "if" | "exists"));
    let is_spare = |table: &str| {
        let is_temporary = table.starts_with("temp.") || table.starts_with("pg_temp.");
        spare.contains(table) || is_temporary && !table.contains(',')
    };
    match Vec::from_iter(start.take(4)).as_slice() {
        ["use", _] => {
            spare.clear();
            None
        }
        ["create", "temp" | "temporary", "table", table] => {
            spare.insert(table);
            None
        }
        ["create", "table", table, ..] if *table != "not" && *table != "?" => {
            spare.insert(table);
            None
        }
        // SQLite alters a table by copying it into a new one.
        ["insert", "into", table, ..]
            if spare.contains(table)
                && !words.clone().any(|it| matches!(it, "where" | "limit")) =>
        {
            spare.extend(
                pairs
                    .find(|(word, _)| *word == "from")
                    .map(|it| it.1)
                    .filter(|it| *it != "?" && rebuilt.contains(it)),
            );
            None
        }
        ["drop", "table", table]
        | ["drop", "table", table, "cascade"]
        | ["delete", "from", table]
            if is_spare(table) =>
        {
            None
        }
        ["drop", kind, ..] if DROP_TARGETS.contains(kind) => Some("db-drop"),
        ["create", "or", "replace", "table"] | [".restore", _, ..] => Some("db-drop"),
        // This one is in Cypher.
        ["match", _, "detach", "delete"] if !statement.contains('{') => Some("db-empty"),
        ["alter", "table", ..]
            if pairs.any(|(verb, kind)| verb == "drop" && DROP_TARGETS.contains(&kind)) =>
        {
            Some("db-drop")
        }
        ["truncate", _, ..] => Some("db-empty"),
        ["delete", "from", ..] | ["update", _, "set", ..] if is_unconditional() => Some("db-empty"),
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
