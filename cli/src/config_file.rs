//! Changes the plugins of a configuration file, and keeps the rest as people wrote it.
//!
//! The file need only be TOML, so that a broken plugin can be taken out.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hookwall_host::Permit;
use hookwall_host::internal::{Layer, Project};
use serde_json::Value as Json;
use toml_edit::{Array, Decor, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

use crate::places::{Places, working_folder};
use crate::text_file;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The file that `add` and `remove` change.
pub(crate) struct ConfigFile {
    pub(crate) path: PathBuf,
    pub(crate) layer: Layer,
    /// Where `add` keeps its copies of components.
    copies: PathBuf,
}

impl ConfigFile {
    pub(crate) fn locate(places: &Places, project: bool) -> Result<Self> {
        let path = match (places.config_file()?, project) {
            (Some(_), true) => bail!(
                "--config takes the place of the project's file; leave out one of it and --project"
            ),
            (Some(file), false) => file,
            (None, false) => places.home()?.join("config.toml"),
            (None, true) => return Self::of_project(),
        };
        let (layer, copies) = (Layer::User, places.home()?.join("plugins"));
        Ok(Self {
            path,
            layer,
            copies,
        })
    }

    fn of_project() -> Result<Self> {
        let here = working_folder()?.canonicalize()?;
        let repository = here.ancestors().find(|folder| folder.join(".git").exists());
        let path =
            Project::find(&here).unwrap_or_else(|| repository.unwrap_or(&here).join(Project::FILE));
        let root = path.parent().unwrap_or(&here).to_owned();
        let copies = root.join(".hookwall/plugins");
        // A clone could otherwise have these commands write wherever its links lead.
        for place in [&path, &root.join(".hookwall"), &copies] {
            if place.is_symlink()
                && !place
                    .canonicalize()
                    .is_ok_and(|target| target.starts_with(&root))
            {
                bail!(
                    "{} is a link that leads out of the project",
                    place.display()
                );
            }
        }
        let layer = Layer::Project {
            root,
            trusted: false,
        };
        Ok(Self {
            path,
            layer,
            copies,
        })
    }

    /// The hash is in the name, so that a hook that has read the old table still finds its file.
    pub(crate) fn copy_for(&self, name: &str, sha256: &str) -> PathBuf {
        self.copies.join(format!("{name}-{sha256:.12}.wasm"))
    }

    /// The copy that `add` made for this table, if it did.
    pub(crate) fn copy_of(&self, name: &str, table: &dyn TableLike) -> Option<PathBuf> {
        let copy = self.copy_for(name, table.get("sha256")?.as_str()?);
        let is_ours = copy.parent() == Some(&self.copies)
            && table.get("source")?.as_str() == self.spell(&copy).ok().as_deref();
        is_ours.then_some(copy)
    }

    /// `file` as a `source`: relative if it can be, so that the folder can move.
    pub(crate) fn spell(&self, file: &Path) -> Result<String> {
        let below = self
            .path
            .parent()
            .and_then(|folder| file.strip_prefix(folder).ok());
        let path = below.map_or(file.into(), |below| Path::new(".").join(below));
        path.to_str()
            .map(Into::into)
            .with_context(|| format!("{} is not UTF-8", path.display()))
    }

    pub(crate) fn edit(&self, change: impl FnOnce(&mut Document) -> Result<()>) -> Result<()> {
        text_file::edit(&self.path, |text| edited(text, change)).map(drop)
    }
}

pub(crate) fn edited(
    text: &str,
    change: impl FnOnce(&mut Document) -> Result<()>,
) -> Result<String> {
    let body = text.trim_start_matches(BYTE_ORDER_MARK);
    let mark = text.strip_suffix(body).unwrap_or_default();
    // The editor writes plain line feeds.
    let line_end = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let body = if body.trim().is_empty() {
        "version = 1\n"
    } else {
        body
    };
    let mut document = Document(body.replace("\r\n", "\n").parse()?);
    change(&mut document)?;
    Ok(format!(
        "{mark}{}",
        document.0.to_string().replace('\n', line_end)
    ))
}

pub(crate) struct Document(DocumentMut);

impl Document {
    pub(crate) fn plugin(&self, name: &str) -> Option<&dyn TableLike> {
        self.0.get("plugins")?.get(name)?.as_table_like()
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        let plugins = self.0.get("plugins").and_then(Item::as_table_like);
        plugins
            .iter()
            .flat_map(|plugins| plugins.iter().map(|(name, _)| name))
            .collect()
    }

    /// The plugin's table. A new one goes to the end of the file.
    pub(crate) fn plugin_mut(&mut self, name: &str) -> Result<PluginTable<'_>> {
        let mut table = Table::new();
        let has_headers = self.0.get("plugins").is_none_or(Item::is_table);
        if has_headers && self.plugin(name).is_none() {
            // Comments at the end of the file stay above it.
            let comments = self.0.trailing().as_str().unwrap_or_default().trim_end();
            let line_end = if comments.is_empty() { "" } else { "\n" };
            table
                .decor_mut()
                .set_prefix(format!("{comments}{line_end}\n"));
            table.set_position(Some(isize::MAX));
            self.0.set_trailing("");
        }
        let mut unwritten = Table::new();
        unwritten.set_implicit(true);
        let plugins = self.0.entry("plugins").or_insert(unwritten.into());
        let table = if has_headers {
            table.into()
        } else {
            InlineTable::new().into()
        };
        let plugin = (plugins.as_table_like_mut())
            .and_then(|plugins| plugins.entry(name).or_insert(table).as_table_like_mut());
        plugin
            .map(PluginTable)
            .context("`plugins`, or an entry of it, is not a table")
    }

    /// Takes out a plugin's table. The comments above it may be about anything, and stay.
    pub(crate) fn remove(&mut self, name: &str) {
        let Some(plugins) = self.0.get_mut("plugins").and_then(Item::as_table_like_mut) else {
            return;
        };
        let mut comments = plugins
            .key(name)
            .map(|key| prefix(key.leaf_decor()))
            .unwrap_or_default();
        let mut position = None;
        if let Some(Item::Table(table)) = plugins.remove(name) {
            comments += &prefix(table.decor());
            position = table.position();
            if table.is_dotted() {
                let keys = table
                    .get_values()
                    .into_iter()
                    .filter_map(|(keys, _)| keys.last().copied());
                comments.extend(keys.map(|key| prefix(key.leaf_decor())));
            }
        }
        if !comments.contains('#') {
            return;
        }
        let mut headers = Vec::new();
        collect_headers(self.0.as_table(), &mut headers);
        let next = headers
            .into_iter()
            .filter(|&other| position.is_some_and(|position| other > position))
            .min();
        match next.and_then(|next| header_at(self.0.as_table_mut(), next)) {
            Some(decor) => decor.set_prefix(comments + &prefix(decor)),
            None => {
                comments += self.0.trailing().as_str().unwrap_or_default();
                self.0.set_trailing(comments);
            }
        }
    }
}

fn prefix(decor: &Decor) -> String {
    decor
        .prefix()
        .and_then(RawString::as_str)
        .unwrap_or_default()
        .into()
}

fn collect_headers(table: &Table, positions: &mut Vec<isize>) {
    for inner in table.iter().filter_map(|(_, item)| item.as_table()) {
        positions.extend(
            inner
                .position()
                .filter(|_| !inner.is_implicit() && !inner.is_dotted()),
        );
        collect_headers(inner, positions);
    }
}

fn header_at(table: &mut Table, position: isize) -> Option<&mut Decor> {
    let mut tables = table.iter_mut().filter_map(|(_, item)| item.as_table_mut());
    tables.find_map(
        |inner| match inner.position() == Some(position) && !inner.is_implicit() {
            true => Some(inner.decor_mut()),
            false => header_at(inner, position),
        },
    )
}

pub(crate) struct PluginTable<'a>(&'a mut dyn TableLike);

impl PluginTable<'_> {
    /// A comment beside the old value stays.
    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        let mut value = value.into();
        match self.0.get_mut(key) {
            Some(Item::Value(old)) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            _ => _ = self.0.insert(key, value.into()),
        }
    }

    pub(crate) fn grant(&mut self, permit: &Permit) -> Result<()> {
        let mut grants = self.inner("grants")?;
        let Some(scope) = permit.scope() else {
            grants.set(permit.key(), true);
            grants.tidy();
            return Ok(());
        };
        match grants.0.entry(permit.key()).or_insert(Array::new().into()) {
            Item::Value(Value::Array(scopes)) => scopes.push(scope),
            Item::ArrayOfTables(origins) => origins.push(Table::from_iter([("origin", scope)])),
            _ => bail!("`grants.{}` is not a list", permit.key()),
        }
        grants.tidy();
        Ok(())
    }

    pub(crate) fn configure(&mut self, key: &str, value: &Json) -> Result<()> {
        let mut settings = self.inner("settings")?;
        settings.set(key, toml(value)?);
        settings.tidy();
        Ok(())
    }

    fn inner(&mut self, key: &str) -> Result<PluginTable<'_>> {
        let table = self
            .0
            .entry(key)
            .or_insert(InlineTable::new().into())
            .as_table_like_mut();
        table
            .map(PluginTable)
            .with_context(|| format!("`{key}` is not a table"))
    }

    /// The space before an inline table's brace belongs to what used to be its last value.
    fn tidy(&mut self) {
        for value in self
            .0
            .iter_mut()
            .filter_map(|(_, item)| item.as_value_mut())
        {
            if value.decor().suffix().and_then(RawString::as_str) == Some(" ") {
                *value.decor_mut() = Decor::default();
            }
        }
    }
}

fn toml(json: &Json) -> Result<Value> {
    Ok(match json {
        Json::Null => bail!("a setting cannot be null"),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.to_string().parse()?,
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(toml).collect::<Result<_>>()?,
        Json::Object(fields) => {
            (fields.iter().map(|(key, value)| Ok((key, toml(value)?)))).collect::<Result<_>>()?
        }
    })
}
