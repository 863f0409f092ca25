//! Makes and undoes one edit to one file, with a receipt.

use std::path::PathBuf;

use anyhow::Result;
use hookwall_agents::{Edit, HookSetup, SettingsError};

use crate::paths::Paths;
use crate::receipt::Receipt;
use crate::text_file::{self, Change};

/// One file, and the edit that hookwall makes to it.
#[derive(Clone)]
pub(super) struct FileEdit {
    pub(super) path: PathBuf,
    pub(super) edit: &'static dyn Edit,
}

impl FileEdit {
    pub(super) fn text(&self) -> String {
        let text = text_file::read(&self.path);
        text.ok().flatten().unwrap_or_default()
    }

    pub(super) fn is_installed(&self) -> bool {
        let text = self.text();
        (self.edit.uninstall(&text)).is_ok_and(|rest| rest.as_ref() != Some(&text))
    }

    pub(super) fn install(
        &self,
        paths: &Paths,
        setup: &HookSetup,
        dry_run: bool,
    ) -> Result<Change> {
        let (edit, receipt) = (self.edit, Receipt::of(paths, &self.path)?);
        text_file::change(&self.path, text_file::read, dry_run, |before| {
            let text = before.unwrap_or_default();
            let after = edit.install(text, setup)?;
            if !dry_run && edit.uninstall(text)?.as_deref() == Some(text) {
                receipt.save(before, edit.uninstall(&after)?.as_deref());
            }
            Ok(Some(after))
        })
    }

    pub(super) fn uninstall(
        &self,
        paths: &Paths,
        dry_run: bool,
        undo: impl Fn(&str) -> Result<Option<String>, SettingsError>,
    ) -> Result<Change> {
        let receipt = Receipt::of(paths, &self.path)?;
        let change = text_file::change(&self.path, text_file::read, dry_run, |before| {
            let Some(before) = before else {
                // The adopted hooks are about to lose their tables, so they need a file.
                return Ok(undo("").ok().flatten().filter(|it| !it.is_empty()));
            };
            let after = undo(before)?;
            Ok(match after.as_deref() == Some(before) {
                true => after,
                // Empty the file instead of deleting the link, which would leave the hooks in its
                // target.
                false if self.path.is_symlink() => receipt
                    .restore(after.clone())
                    .or(after)
                    .or(Some(String::new())),
                false => receipt.restore(after),
            })
        })?;
        if !dry_run && (change.is_any() || change.before.is_none()) {
            receipt.remove();
        }
        Ok(change)
    }
}
