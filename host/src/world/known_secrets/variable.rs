//! Which variables hold a secret.
//!
//! A value that counts as one is redacted wherever it appears. So a plain word such as `postgres`
//! never counts, even as a password.

pub(super) const MIN_BYTES: usize = 8;

/// A name with a word that ends in one of these is a secret's, as `PGPASSWORD` and `APIKEY` are.
const SECRET_ENDINGS: &[&str] = &[
    "KEY", "KEYS", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PHRASE", "DBPASS",
];
const SECRET_WORDS: &[&str] = &[
    "AUTH",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "MNEMONIC",
    "PASS",
    "PAT",
    "PEPPER",
    "PW",
    "PWD",
    "SALT",
    "WEBHOOK",
];
const PUBLIC_WORDS: &[&str] = &["ANON", "PUBKEY", "PUBLIC", "PUBLISHABLE", "SITEKEY"];
/// These outweigh those, as in `PUBLIC_API_SECRET`.
const PRIVATE_WORDS: &[&str] = &["PASS", "PASSPHRASE", "PASSWORD", "PRIVATE", "SECRET"];
/// A name whose last word is one of these only describes a secret, as `TOKEN_URL` does.
const DESCRIBING_WORDS: &[&str] = &[
    "ALGORITHM",
    "ARN",
    "AUDIENCE",
    "BUCKET",
    "COMMIT",
    "DIR",
    "DOMAIN",
    "EMAIL",
    "ENDPOINT",
    "EXPIRY",
    "FILE",
    "HASH",
    "HEADER",
    "HOST",
    "ID",
    "ISSUER",
    "METHOD",
    "MODEL",
    "NAME",
    "PATH",
    "PREFIX",
    "PROVIDER",
    "REGION",
    "SHA",
    "SOCK",
    "TYPE",
    "URI",
    "URL",
    "USER",
    "USERNAME",
    "VERSION",
];
const FILE_ENDINGS: &[&str] = &[
    ".json", ".pem", ".key", ".crt", ".p8", ".p12", ".yml", ".yaml",
];
const PLACEHOLDERS: &[&str] = &[
    "changeme",
    "change-me",
    "change_me",
    "changethis",
    "change-this",
    "change_this",
    "dummy",
    "example",
    "placeholder",
    "xxxx",
    "your-",
    "your_",
    "-here",
    "_here",
    "${",
    "$(",
    "<",
];

/// The part of `value` that is secret: all of it, or the password in an address.
pub(super) fn secret<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let secret = match password_in(value) {
        Some(password) => password,
        None if has_secret_name(name) && !is_reference(value) => value,
        None => return None,
    };
    let lower = secret.to_ascii_lowercase();
    let is_placeholder = PLACEHOLDERS.iter().any(|word| lower.contains(word));
    (secret.len() >= MIN_BYTES && !is_placeholder && !is_plain(secret)).then_some(secret)
}

/// Whether anybody may see this variable. It is stricter than having no [`secret`].
pub(super) fn is_harmless(name: &str, value: &str) -> bool {
    let is_suspect = has_secret_name(name) || value.contains('@') && value.contains(':');
    let mut parts = value.split(['/', '.', ' ']).map(without_port);
    let lower = value.to_ascii_lowercase();
    let is_placeholder = PLACEHOLDERS.iter().any(|it| lower.starts_with(it))
        && !looks_random(value)
        && !value.contains(':');
    value.is_empty() || is_placeholder || is_public(name) || !is_suspect && !parts.any(looks_random)
}

fn without_port(word: &str) -> &str {
    match word.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => word,
    }
}

/// Whether `word` is long, and mixes letters and digits as a generated token does.
pub(super) fn looks_random(word: &str) -> bool {
    let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
    let is_mixed =
        has(u8::is_ascii_digit) || has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
    word.split(['-', '_']).any(|part| part.len() >= 12) && has(u8::is_ascii_alphabetic) && is_mixed
}

fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(['_', '.', '-']).map(str::to_ascii_uppercase)
}

fn is_public(name: &str) -> bool {
    let has = |list: &[&str]| words(name).any(|word| list.contains(&word.as_str()));
    // Git's variables of this kind hold the names of its settings.
    let is_known = name.ends_with("SITE_KEY") || name.starts_with("GIT_CONFIG_KEY_");
    (is_known || has(PUBLIC_WORDS)) && !has(PRIVATE_WORDS)
}

/// Whether it names a file or another variable. A key in Base64 can start with a slash too.
fn is_reference(value: &str) -> bool {
    let is_base64 = value
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || b"+/=".contains(&it));
    let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
    FILE_ENDINGS.iter().any(|it| value.ends_with(it)) && !value.contains("://")
        || value.starts_with(['/', '~', '.', '$'])
            && !(is_base64 && value.len() >= 32 && capitals >= value.len() / 4)
}

pub(crate) fn has_secret_name(name: &str) -> bool {
    let words = Vec::from_iter(words(name));
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    let ends = |word: &String| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending));
    // A webhook's address is its password.
    let only_describes = words
        .last()
        .is_some_and(|last| DESCRIBING_WORDS.contains(&last.as_str()))
        && !has(&["WEBHOOK"]);
    (words.iter().any(ends) || has(SECRET_WORDS)) && !is_public(name) && !only_describes
}

/// Finds it in `scheme://user:PASSWORD@host`, `scheme://TOKEN@host` and `Server=a;Password=PASSWORD`.
fn password_in(address: &str) -> Option<&str> {
    let mut pairs = address
        .split(';')
        .skip(1)
        .filter_map(|it| it.split_once('='));
    if let Some((_, password)) = pairs.find(|(key, _)| has_secret_name(key.trim())) {
        return Some(password);
    }
    let (user, _host) = address.split_once("://")?.1.rsplit_once('@')?;
    let token = (!user.contains('/') && looks_random(user)).then_some(user);
    user.split_once(':').map(|(_, password)| password).or(token)
}

/// Whether it is a number, or a few words, which could appear anywhere by chance.
fn is_plain(value: &str) -> bool {
    let is_word = |word: &str| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let rest = letters.get(1..).unwrap_or_default();
        letters.len() <= 16
            && word.len() - letters.len() <= 4
            && letters.bytes().all(|it| it.is_ascii_alphabetic())
            && (rest.bytes().all(|it| it.is_ascii_lowercase())
                || rest.bytes().all(|it| it.is_ascii_uppercase()))
    };
    let is_short = value.len() < 24;
    is_short && (value.split(['-', '_', ' ']).all(is_word) || value.parse::<u32>().is_ok())
        || value.contains("://localhost")
}

#[test]
fn only_what_is_named_like_a_secret_and_looks_like_one_counts() {
    let random = "q7Lw20xRk5Vb81mZ";
    for name in [
        "API_KEY",
        "PGPASSWORD",
        "db.pass",
        "SECRET_KEY_BASE",
        "SLACK_WEBHOOK_URL",
        "SITE_ADMIN_TOKEN",
        "PUB_SUB_TOKEN",
    ] {
        assert_eq!(secret(name, random), Some(random), "{name}");
    }
    for name in [
        "PORT",
        "KEYCLOAK_REALM",
        "AWS_ACCESS_KEY_ID",
        "NEXT_PUBLIC_API_KEY",
        "TOKEN_URL",
        "RECAPTCHA_SITE_KEY",
        "GIT_CONFIG_KEY_0",
    ] {
        assert_eq!(secret(name, random), None, "{name}");
    }
    for value in [
        "postgres",
        "Password123",
        "dev-secret-key",
        "86400000",
        "/run/secrets/db1",
        "keys/service-account.json",
        "your_key_1a2B3c4D5e",
    ] {
        assert_eq!(secret("PASSWORD", value), None, "{value}");
    }
    let base64 = format!("/{random}+{random}");
    assert_eq!(secret("AWS_SECRET_ACCESS_KEY", &base64), Some(&*base64));
    for address in [
        "postgres://app:#@db/shop",
        "https://#@ingest.example/1",
        "Server=db;User Id=sa;Password=#;",
    ] {
        assert_eq!(
            secret("DATABASE_URL", &address.replace('#', random)),
            Some(random)
        );
    }
    assert!(is_harmless("SECRET_KEY", "changethis") && !is_harmless("SECRET_KEY", "hunter2"));
    assert!(!is_harmless("DATABASE_URL", "postgres://a:b@db") && !is_harmless("TOKEN", "x"));
    assert!(!is_harmless("OPENAI", random) && is_harmless("API_URL", "http://localhost:8080/v1"));
}
