//! Finds secrets in one pass, with nothing to compile in a fresh instance.

use std::iter;
use std::ops::Range;

use crate::formats::{Body, CUSTOM, FORMATS, Format};

/// A token with one of these in it, in any case, is a placeholder.
const PLACEHOLDERS: &[&str] = &[
    "example",
    "xxxxxx",
    "00000000000",
    "your_",
    "your-",
    "placeholder",
    "redacted",
    "changeme",
    "_here",
    "-here",
];
/// Published in documentation, and good for nothing: the signature of jwt.io's sample, and the key of Azure's emulator.
const PUBLISHED: &[&str] = &[
    "SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV_adQssw5c",
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6",
];
/// Key material starts this soon after a PEM header, past any `Proc-Type:` or `Comment:` lines.
const PEM_PREAMBLE_BYTES: usize = 200;

pub(crate) struct Found {
    pub(crate) format: &'static Format,
    pub(crate) at: Range<usize>,
}

pub(crate) struct Scanner<'a> {
    prefixes: Vec<(&'a str, &'static Format)>,
    /// The pairs of bytes with which a prefix may start. The low six bits of the first pick a row,
    /// and those of the second a bit.
    starts: [u64; 64],
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(custom: &'a [String]) -> Self {
        let bundled = FORMATS
            .iter()
            .flat_map(|format| format.prefixes.iter().map(move |&prefix| (prefix, format)));
        let prefixes: Vec<_> = bundled
            .chain(custom.iter().map(|prefix| (prefix.as_str(), &CUSTOM)))
            .collect();
        let mut starts = [0_u64; 64];
        for (prefix, _) in &prefixes {
            if let [first, second, ..] = prefix.as_bytes()
                && let Some(row) = starts.get_mut(usize::from(*first & 63))
            {
                *row |= 1_u64 << (*second & 63);
            }
        }
        Self { prefixes, starts }
    }

    pub(crate) fn find(&self, text: &'a str) -> impl Iterator<Item = Found> {
        let (bytes, mut at) = (text.as_bytes(), 0);
        iter::from_fn(move || {
            while let Some(&[first, second]) = bytes.get(at..at + 2) {
                let start = at;
                at += 1;
                let row = self
                    .starts
                    .get(usize::from(first & 63))
                    .copied()
                    .unwrap_or(0);
                if (row >> (second & 63)) & 1 == 0 || !starts_word(bytes, start) {
                    continue;
                }
                let Some(rest) = text.get(start..) else {
                    continue;
                };
                for &(prefix, format) in self
                    .prefixes
                    .iter()
                    .filter(|(prefix, _)| rest.starts_with(prefix))
                {
                    match body(format.body, rest.split_at(prefix.len()).1) {
                        Ok(length) => {
                            at = start + prefix.len() + length;
                            return Some(Found {
                                format,
                                at: start..at,
                            });
                        }
                        // Without this, a long run of near misses would be read again from each of them.
                        Err(read) => at = at.max(start + read.saturating_sub(128)),
                    }
                }
            }
            None
        })
    }
}

/// An escape such as `\n` or `%3D` also ends the word before it.
fn starts_word(bytes: &[u8], at: usize) -> bool {
    match bytes.get(..at).unwrap_or_default() {
        [.., b'\\', b'n' | b't' | b'r'] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// The length of the secret's rest, or else how far the text was read in vain.
fn body(body: Body, text: &str) -> Result<usize, usize> {
    match body {
        Body::Token(signs, least, most) => token(text, signs, least, most),
        Body::Assigned(signs, least, most) => {
            let gap = text
                .bytes()
                .take(8)
                .take_while(|byte| b" =:'\"\\".contains(byte))
                .count();
            token(text.split_at(gap).1, signs, least, most).map(|length| gap + length)
        }
        Body::Pem => private_key(text).ok_or(0),
    }
}

fn run(text: &str, signs: &str) -> usize {
    text.bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || signs.as_bytes().contains(byte))
        .count()
}

fn token(text: &str, signs: &str, least: usize, most: usize) -> Result<usize, usize> {
    let (token, _) = text.split_at(run(text, signs));
    let token = token.trim_end_matches('.');
    if !(least..=most).contains(&token.len()) {
        return Err(token.len());
    }
    let lower = token.to_ascii_lowercase();
    // Such as `github_pat_for_the_nightly_release_job`.
    let is_words = token == lower
        && token.contains(['_', '-'])
        && !token.contains(|c: char| c.is_ascii_digit())
        && token.split(['_', '-']).all(|word| word.len() < 16);
    let is_harmless = is_words
        || PLACEHOLDERS.iter().any(|word| lower.contains(word))
        || PUBLISHED.iter().any(|known| token.contains(known));
    if is_harmless {
        Err(token.len())
    } else {
        Ok(token.len())
    }
}

/// A header alone, as in documents and parsers, is not a key.
fn private_key(text: &str) -> Option<usize> {
    let head = text.get(..text.floor_char_boundary(64))?;
    let (label, _) = head
        .split_once("-----")
        .filter(|(label, _)| label.contains("PRIVATE KEY"))?;
    let rest = text.get(label.len() + "-----".len()..)?;

    let preamble = rest.get(..rest.floor_char_boundary(PEM_PREAMBLE_BYTES))?;
    let preamble = preamble.split("-----").next()?;
    let is_material = |word: &str| {
        word.len() >= 32
            || word.len() >= 12
                && ["MI", "MH", "MC4", "b3Bl"]
                    .iter()
                    .any(|start| word.trim_start_matches('n').starts_with(start))
    };
    let mut words = preamble.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    if !words.any(|word| is_material(word) && !word.to_ascii_lowercase().contains("xxxxxx")) {
        return None;
    }
    // Output that was cut short has no footer, and then all the rest may be key.
    let end = rest
        .find("-----END")
        .and_then(|at| Some(at + 5 + rest.get(at + 5..)?.find("-----")? + 5));
    Some(text.len() - rest.len() + end.unwrap_or(rest.len()))
}
