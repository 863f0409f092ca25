//! Globs on absolute paths. Both are in lower case: many file systems ignore case.

use std::borrow::Cow;

use fast_glob::glob_match;

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// A glob from the settings. Like a line of `.gitignore`, it covers all that
/// lies under what it matches.
pub(crate) struct Pattern {
    /// The folder or file that is spelt out, without a final slash.
    base: String,
    /// What must match below `base`. Empty for all of it.
    glob: String,
}

impl Pattern {
    pub(crate) fn parse(text: &str, project: &str, home: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let (start, rest) = match text.split_once('/').unwrap_or((&text, "")) {
            ("", "") => return Err("a path in the settings is empty, or the root".into()),
            ("~", rest) => (home, rest.into()),
            ("{project}" | ".", rest) => (project, rest.into()),
            ("", rest) => ("", rest.into()),
            ("**", _) => ("", Cow::from(&text)),
            (name, "") if name != ".." => ("", format!("**/{name}").into()),
            _ => (project, Cow::from(&text)),
        };
        fast_glob::validate(rest.as_ref())
            .map_err(|why| format!("`{text}` is not a glob: {why}"))?;

        // `start` is a name and not a glob, even if it holds a bracket.
        let mut base = start.trim_end_matches('/').to_owned();
        let mut parts = rest
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .peekable();
        while let Some(part) = parts.next_if(|part| !part.contains(WILDCARDS)) {
            match part {
                ".." => base.truncate(base.rfind('/').unwrap_or(0)),
                name => base.extend(["/", name]),
            }
        }
        let glob = parts.collect::<Vec<_>>().join("/");
        let glob = match glob.trim_end_matches("/**") {
            "" | "**" => String::new(),
            glob => format!("/{glob}"),
        };
        Ok(Self { base, glob })
    }

    pub(crate) fn literal(path: &str) -> Self {
        Self {
            base: path.trim_end_matches('/').to_lowercase(),
            glob: String::new(),
        }
    }

    pub(crate) fn covers(&self, path: &str) -> bool {
        below(path, &self.base).is_some_and(|rest| {
            self.glob.is_empty()
                || glob_match(&self.glob, rest)
                || glob_match(format!("{}/**", self.glob), rest)
        })
    }

    /// The place that it names, unless it names files wherever they are.
    pub(crate) fn place(&self) -> Option<&str> {
        (!self.glob.starts_with("/**")).then_some(&self.base)
    }

    /// A path that it covers, as far as that can be told without a file system.
    pub(crate) fn example(&self) -> String {
        format!(
            "{}{}",
            self.base,
            self.glob.replace("/**", "").replace(['*', '?'], "x")
        )
    }
}

/// What follows `folder` in `path`, from its slash on; empty for the folder itself.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

/// Whether `path` ends in `tail`, a glob of a fixed number of names.
pub(crate) fn ends_with(path: &str, tail: &str) -> bool {
    let mut names = path.rsplit('/');
    tail.rsplit('/')
        .all(|glob| names.next().is_some_and(|name| glob_match(glob, name)))
}

/// Whether `path` is, or lies under, a folder that ends in the plain names of `tail`.
pub(crate) fn passes_through(path: &str, tail: &str) -> bool {
    path.match_indices(tail).any(|(at, _)| {
        let (before, after) = (path.get(..at), path.get(at + tail.len()..));
        before.is_some_and(|text| text.ends_with('/'))
            && after.is_some_and(|text| text.is_empty() || text.starts_with('/'))
    })
}

/// The part of a search's glob that is spelt out before its first wildcard.
pub(crate) fn literal_folder(glob: &str) -> &str {
    let literal = glob.split(WILDCARDS).next().unwrap_or_default();
    literal.rsplit_once('/').map_or("", |(folder, _)| folder)
}
