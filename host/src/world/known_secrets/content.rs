//! Whether a text holds a secret, going by that text alone.

use hookwall_kernel::calls::FileContent;

use super::{env_file, variable};

/// A variable with one of these in its name may be a secret, under a name that is not the usual one.
const TELLING_PARTS: &[&str] = &[
    "cred", "jwt", "key", "login", "pass", "phrase", "_pin", "pw", "secret", "seed", "signing",
    "token",
];
/// A value or a comment with one of these words may spell a secret out.
const TELLING_WORDS: &str =
    "credentials creds key login pass passphrase passwd password pin pw pwd secret token";

/// For a whole file.
pub(super) fn of_text(text: &str, is_env_file: bool) -> FileContent {
    let (assignments, has_other_lines) = env_file::parse(if is_env_file { text } else { "" });
    let labels = Vec::from_iter(pem_labels(text));

    let has_key = labels.iter().any(|label| label.contains("PRIVATE KEY"))
        || text.contains("\"private_key\"") && text.contains("\"-----BEGIN PRIVATE KEY-----\\n");
    let assigns_secret =
        (assignments.iter()).any(|(name, it)| variable::secret(name, it).is_some());
    if has_key || assigns_secret {
        return FileContent::Secret;
    }
    let is_public = |label: &&str| label.contains("CERTIFICATE") || label.contains("PUBLIC KEY");
    let is_harmless = match is_env_file {
        // People comment old secrets out.
        true => {
            let comments = || env_file::comments(text);
            let mut all =
                (assignments.into_iter()).chain(comments().flat_map(|it| env_file::parse(it).0));
            let mut words = comments().flat_map(|it| it.split([' ', '=', '"', '\'', ':', '@']));
            !has_other_lines
                && !text.trim().is_empty()
                && all.all(|(name, value)| variable::is_harmless(name, value))
                && !words.any(variable::looks_random)
                && !(text.split_whitespace()).any(|it| it.contains("://") && it.contains('@'))
        }
        false => !labels.is_empty() && labels.iter().all(is_public) && is_only_pem(text),
    };
    match is_harmless {
        true => FileContent::Harmless,
        false => FileContent::Unknown,
    }
}

/// For some lines of an environment file. That is stricter, since the rest of it may well be secret.
pub(super) fn of_lines(lines: &str) -> FileContent {
    let lines = String::from_iter(lines.split_inclusive('\n').filter(|it| !is_trivial(it)));
    let lower = lines.to_ascii_lowercase();
    let is_telling_name =
        |(name, _): &(&str, &str)| TELLING_PARTS.iter().any(|it| name.contains(it));
    let mut words = lower.split(|c: char| !c.is_ascii_alphabetic());
    let is_telling = env_file::parse(&lower).0.iter().any(is_telling_name)
        || words.any(|word| TELLING_WORDS.split(' ').any(|it| it == word))
        || env_file::comments(&lines).any(|it| it.contains('@'));
    match of_text(&lines, true) {
        _ if lines.is_empty() => FileContent::Harmless,
        FileContent::Harmless if is_telling => FileContent::Unknown,
        content => content,
    }
}

/// Whether `line` only assigns a switch, a small number, a host or an id.
fn is_trivial(line: &str) -> bool {
    let (assignments, has_other_lines) = env_file::parse(line);
    let is_trivial = |name: &str, value: &str| {
        matches!(&*value.to_ascii_lowercase(), "" | "true" | "false")
            || value.len() <= 3 && value.parse::<u16>().is_ok()
            || name.ends_with("_HOST")
                && (value.bytes()).all(|it| it.is_ascii_alphanumeric() || b".-".contains(&it))
            || name.ends_with("_ID")
                && !["KEY", "ROLE", "SECRET", "SESSION", "TOKEN"]
                    .iter()
                    .any(|it| name.contains(it))
                && value
                    .bytes()
                    .all(|it| it.is_ascii_alphanumeric() || it == b'-')
    };
    !has_other_lines
        && !line.contains('#')
        && matches!(assignments[..], [(name, value)] if is_trivial(name, value))
}

/// The label of each PEM block that starts a line, such as `CERTIFICATE`.
fn pem_labels(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| {
        line.trim()
            .strip_prefix("-----BEGIN ")?
            .strip_suffix("-----")
    })
}

/// Whether there is nothing outside the PEM blocks but comments.
fn is_only_pem(text: &str) -> bool {
    let mut is_inside = false;
    text.lines().map(str::trim).all(|line| {
        is_inside |= line.starts_with("-----BEGIN ");
        let is_expected = is_inside || line.is_empty() || line.starts_with('#');
        is_inside &= !line.starts_with("-----END ");
        is_expected
    })
}
