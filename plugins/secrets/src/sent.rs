//! Looks for a secret in the files and folders that a command sends to another machine.

use guards_common::{Disk, is_env_file, sent_files, shorten};
use hookwall_sdk::{Event, FileContent, FileError};
use hookwall_shell::{Analysis, FileUse};

use crate::formats::SENT;
use crate::named;
use crate::scan::{Found, Scanner};
use crate::settings::Findings;

/// How much is read of each file, and of all together.
const MAX_FILE_BYTES: u32 = 64 << 10;
const MAX_SENT_BYTES: usize = 2 << 20;
/// Of all folders together, only this many names are looked into.
const MAX_FOLDER_NAMES: usize = 128;
/// Sites hand keys of these formats to every browser, in files with these endings.
const BROWSER_FORMATS: &[&str] = &["google", "jwt"];
const BROWSER_ENDINGS: &[&str] = &[".html", ".js", ".json", ".map"];

const UNREADABLE: &str = "which cannot be checked for secrets";

pub(crate) fn check(
    event: &Event,
    analysis: &Analysis,
    scanner: &Scanner,
    findings: &mut Findings,
) {
    let sent = (analysis.files.iter()).filter(|it| it.flow.sent && !it.remote);
    let (folders, files): (Vec<_>, Vec<_>) = sent.partition(|it| it.recursive);
    let disk = Disk::new(event, false);
    let is_granted = |grant: &&str| event.is_granted(grant);
    if folders.is_empty() && files.is_empty()
        || !["stat", "read", "secrets"].iter().all(is_granted)
        || !disk.shows(&event.project_dir())
    {
        return;
    }
    let settings = findings.settings;
    let reader = Reader {
        event,
        scanner,
        disk,
        is_exempt: &|path| settings.exempts(event, path),
    };
    let problem = (reader.in_files(&files)).or_else(|| reader.in_folders(analysis, &folders));
    if let Some(problem) = problem {
        findings.add(&SENT, || format!("This command {problem}."));
    }
}

struct Reader<'a> {
    event: &'a Event,
    scanner: &'a Scanner<'a>,
    disk: Disk<'a>,
    is_exempt: &'a dyn Fn(&str) -> bool,
}

impl Reader<'_> {
    /// Each of these is named by the line, as the body of an issue is. So one that cannot be checked counts.
    fn in_files(&self, files: &[&FileUse]) -> Option<String> {
        let paths = files.iter().flat_map(|file| self.disk.expand(&file.path));
        let mut bytes_left = MAX_SENT_BYTES;
        for path in paths.filter(|it| !(self.is_exempt)(it)) {
            let problem = match self.read(&path) {
                Err(FileError::NotFound | FileError::WrongKind) => continue,
                Err(FileError::Unreadable) => UNREADABLE,
                Ok(text) if text.len() > bytes_left => "after too much else to check for secrets",
                Ok(text) => {
                    bytes_left -= text.len();
                    if self.scanner.find(&text).next().is_none() && named::find(&text).is_empty() {
                        continue;
                    }
                    "which holds a secret. Take that out first"
                }
            };
            return Some(format!("sends {}, {problem}", shorten(&path)));
        }
        let why = self.disk.unchecked()?;
        Some(format!(
            "{why}, so what it sends cannot be checked for secrets"
        ))
    }

    /// A folder is full of hashes and test data, so only a token of a known format counts. The `paths`
    /// guard asks about a folder that cannot be listed.
    fn in_folders(&self, analysis: &Analysis, folders: &[&FileUse]) -> Option<String> {
        let paths = folders.iter().flat_map(|folder| {
            let named = self.disk.expand(&folder.path);
            sent_files(&self.disk, analysis, folder, named, self.is_exempt)
        });
        let mut bytes_left = MAX_SENT_BYTES;
        for path in paths
            .take(MAX_FOLDER_NAMES)
            .filter(|it| self.disk.allow_lookup(it))
        {
            let text = match self.read(&path) {
                Ok(text) => text,
                Err(FileError::NotFound | FileError::WrongKind) => continue,
                Err(FileError::Unreadable) => {
                    return Some(format!("sends {}, {UNREADABLE}", shorten(&path)));
                }
            };
            bytes_left = bytes_left.checked_sub(text.len())?;
            let is_for_browsers = BROWSER_ENDINGS.iter().any(|it| path.ends_with(it));
            let is_public = |it: &Found| is_for_browsers && BROWSER_FORMATS.contains(&it.format.id);
            if !self.scanner.find(&text).all(|it| is_public(&it)) {
                let path = shorten(&path);
                return Some(format!(
                    "sends {path}, which holds a secret. Leave that file out"
                ));
            }
        }
        None
    }

    /// The `paths` guard asks about a file that is known to be secret. Reading it would put it into a
    /// recording, so it counts as empty.
    fn read(&self, path: &str) -> Result<String, FileError> {
        if is_env_file(path) || self.event.secrets().inspect(path)? != FileContent::Unknown {
            return Ok(String::new());
        }
        let bytes = self.event.files().read(path, 0, MAX_FILE_BYTES)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
