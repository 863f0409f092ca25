//! Follows text from a file or a secret to where it ends up: in the output, in a file, on another
//! machine, or nowhere.
//!
//! Each source gets a tag, which travels with its text through pipes, variables and files. A file
//! that gets no tag, or whose whole text is lost from sight, counts as shown.

use std::collections::BTreeSet;

use crate::analysis::{Action, Flow, SecretKind, SecretUse};
use crate::shell::Shell;
use crate::text::{FIRST_TAG, is_tag, without_markers};

/// Words that make a variable's name a secret's.
const SECRET_ENDINGS: &[&str] = &[
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "_PASS",
    "_PAT",
    "APIKEY",
    "_KEY",
    "_KEY_BASE",
    "DATABASE_URL",
    "_DSN",
];
const NOT_SECRET: &[&str] = &[
    "PUBLIC",
    "PUBLISHABLE",
    "ANON",
    "CACHE",
    "SORT",
    "PRIMARY",
    "PAGE",
    "NEXT_T",
    "SSH_KEY",
];

pub(crate) struct Source {
    origin: Origin,
    flow: Flow,
    /// Whether its text was seen to end somewhere, or was cut down to some lines or fields.
    is_accounted_for: bool,
    is_narrowed: bool,
    /// Whether it was sent in another way than as an argument.
    is_streamed: bool,
}

impl Source {
    pub(crate) fn is_secret(&self) -> bool {
        matches!(self.origin, Origin::Secret(..))
    }
}

enum Origin {
    /// Indices into `analysis.files`.
    Files(Vec<usize>),
    Secret(SecretKind, String),
}

/// Where text ends up.
#[derive(Clone, Copy)]
pub(crate) enum Sink<'a> {
    Output,
    Network,
    /// An argument of a request, such as its address.
    Request,
    File(&'a str),
    Nowhere,
}

pub(crate) fn is_secret_name(name: &str) -> bool {
    SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
        && !NOT_SECRET.iter().any(|word| name.contains(word))
}

/// The distinct tags in `text`.
pub(crate) fn tags(text: &str) -> String {
    if text.is_ascii() {
        return String::new();
    }
    let mut tags = Vec::from_iter(text.chars().filter(|&c| is_tag(c)));
    tags.sort_unstable();
    tags.dedup();
    tags.into_iter().collect()
}

/// `text` with `more` tags on its last line.
pub(crate) fn tagged(mut text: String, more: &str) -> String {
    let present = tags(&text);
    let new = String::from_iter(more.chars().filter(|&tag| !present.contains(tag)));
    text.insert_str(text.trim_end_matches('\n').len(), &new);
    text
}

impl Shell<'_> {
    fn add_source(&mut self, origin: Origin) -> Option<char> {
        let tag = char::from_u32(FIRST_TAG as u32 + self.sources.len() as u32)?;
        self.sources.push(Source {
            origin,
            flow: Flow::default(),
            is_accounted_for: false,
            is_narrowed: false,
            is_streamed: false,
        });
        Some(tag)
    }

    fn source_of(&self, tag: char) -> Option<&Source> {
        self.sources
            .get((tag as usize).checked_sub(FIRST_TAG as usize)?)
    }

    fn for_each_source(&mut self, text: &str, mut change: impl FnMut(&mut Source)) {
        for tag in tags(text).chars() {
            self.sources
                .get_mut(tag as usize - FIRST_TAG as usize)
                .map(&mut change);
        }
    }

    pub(crate) fn tag_secret(&mut self, kind: SecretKind, name: &str) -> String {
        String::from_iter(self.add_source(Origin::Secret(kind, name.into())))
    }

    /// The tags for the files that were read or moved from `analysis.files[start]` on, and for all
    /// that the line has put into them.
    pub(crate) fn tag_files(&mut self, start: usize) -> String {
        let (mut indices, mut found) = (Vec::new(), String::new());
        for (index, file) in self.analysis.files.iter().enumerate().skip(start) {
            if matches!(file.action, Action::Read | Action::Move) {
                indices.push(index);
                found.extend(self.written_under(&file.path, file.recursive).map(tags));
            }
        }
        if !indices.is_empty() && self.charge(found.len()) {
            found.extend(self.add_source(Origin::Files(indices)));
        }
        found
    }

    /// Notes that `text` ends up in `sink`.
    pub(crate) fn flow_into(&mut self, sink: Sink, text: &str) {
        let mut copied = 0;
        self.for_each_source(text, |source| {
            source.is_accounted_for = true;
            match sink {
                Sink::Output => source.flow.shown = true,
                Sink::Network => (source.flow.sent, source.is_streamed) = (true, true),
                Sink::Request => source.flow.sent = true,
                Sink::File(path) => {
                    copied += path.len();
                    source.flow.copies.push(without_markers(path));
                }
                Sink::Nowhere => {}
            }
        });
        self.charge(copied);
    }

    /// Notes that a filter keeps only what matches `pattern` of `text`.
    pub(crate) fn narrow(&mut self, text: &str, pattern: &str) {
        self.for_each_source(text, |source| {
            source.is_narrowed = true;
            if let Origin::Secret(SecretKind::Environment, name) = &mut source.origin
                && name.is_empty()
            {
                *name = without_markers(pattern);
            }
        });
    }

    fn tags_where(&self, text: &str, is_wanted: fn(&Source) -> bool) -> String {
        let mut tags = tags(text);
        tags.retain(|tag| self.source_of(tag).is_some_and(is_wanted));
        tags
    }

    /// The tags in `text` that stand for whole files, or for the whole environment. A single secret
    /// that is handed to a program is only used. So much text may well be printed again.
    pub(crate) fn bulk_tags(&self, text: &str) -> String {
        self.tags_where(text, |source| match source.origin {
            Origin::Files(_) | Origin::Secret(SecretKind::Environment, _) => !source.is_narrowed,
            Origin::Secret(..) => false,
        })
    }

    pub(crate) fn file_tags(&self, text: &str) -> String {
        self.tags_where(text, |it| matches!(it.origin, Origin::Files(_)))
    }

    /// The files on this machine whose whole content is in `text`.
    pub(crate) fn files_in(&self, text: &str) -> Vec<String> {
        let mut paths = Vec::new();
        for tag in self.bulk_tags(text).chars() {
            if let Some(Origin::Files(indices)) = self.source_of(tag).map(|it| &it.origin) {
                let files = indices
                    .iter()
                    .filter_map(|&index| self.analysis.files.get(index));
                paths.extend(
                    files
                        .filter(|file| !file.remote)
                        .map(|file| file.path.clone()),
                );
            }
        }
        paths
    }

    /// Puts what is known of each source into the analysis, once the line has `printed` all it would.
    pub(crate) fn conclude_flows(&mut self, printed: &str) {
        self.flow_into(Sink::Output, printed);
        // A file that is sent may be a FIFO, or be sent in the background, and so get its text later.
        let sent = self
            .sources
            .iter()
            .filter(|it| it.flow.sent)
            .filter_map(|it| match &it.origin {
                Origin::Files(indices) => Some(indices),
                Origin::Secret(..) => None,
            });
        let sent = BTreeSet::from_iter(
            sent.flatten()
                .filter_map(|&it| Some(self.analysis.files.get(it)?.path.clone())),
        );
        let mut sources = std::mem::take(&mut self.sources);
        for source in &mut sources {
            source.flow.sent |= source.flow.copies.iter().any(|copy| sent.contains(copy));
        }
        for source in &sources {
            if let Origin::Files(indices) = &source.origin {
                for &index in indices {
                    self.analysis
                        .files
                        .get_mut(index)
                        .into_iter()
                        .for_each(|it| it.flow.shown = false);
                }
            }
        }
        for Source {
            origin,
            flow,
            is_accounted_for,
            is_narrowed,
            is_streamed,
        } in sources
        {
            match origin {
                Origin::Files(indices) => {
                    let size: usize = flow.copies.iter().map(String::len).sum();
                    let is_lost = !is_accounted_for && !is_narrowed;
                    let fits = size == 0 || self.charge(size.saturating_mul(indices.len()));
                    for index in indices {
                        if let Some(file) = self.analysis.files.get_mut(index) {
                            file.flow.shown |= flow.shown || is_lost || !fits;
                            file.flow.sent |= flow.sent;
                            file.flow
                                .copies
                                .extend(flow.copies.iter().filter(|_| fits).cloned());
                        }
                    }
                }
                Origin::Secret(kind, name) => {
                    // Many services take their token as an argument.
                    let is_sent = flow.sent && (is_streamed || kind != SecretKind::Variable);
                    if kind != SecretKind::Command && (flow.shown || is_sent) {
                        self.show_environment();
                    }
                    self.analysis.secrets.push(SecretUse { kind, name, flow });
                }
            }
        }
    }
}
