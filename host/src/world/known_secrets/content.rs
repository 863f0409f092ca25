//! Whether a text holds a secret, going by that text alone.

use hookwall_kernel::calls::FileContent;

use super::{env_file, variable};

/// A line with one of these may give a secret in words, or under an unusual name.
const TELLING_WORDS: &[&str] = &[
    "@", "cred", "key", "login", "pass", "phrase", "pw", "secret", "seed", "token",
];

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
            let mut all = (assignments.iter().copied()).chain(env_file::commented_out(text));
            !has_other_lines
                && !text.trim().is_empty()
                && all.all(|(name, value)| variable::is_harmless(name, value))
                && !env_file::comments(text).any(variable::looks_random)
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
    let lower = lines.to_ascii_lowercase();
    match of_text(lines, true) {
        _ if lines.is_empty() => FileContent::Harmless,
        FileContent::Harmless if TELLING_WORDS.iter().any(|it| lower.contains(it)) => {
            FileContent::Unknown
        }
        content => content,
    }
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
