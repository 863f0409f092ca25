//! Changes the plugins in a configuration's text, and keeps the rest as people wrote it.
//!
//! The text need only be TOML, so that a broken plugin can be taken out.

use anyhow::{Context, Result, bail};
use hookwall_host::Permit;
use hookwall_host::internal::Adopted;
use serde_json::Value as Json;
use toml_edit::{
    Array, Decor, DocumentMut, InlineTable, Item, Key, RawString, Table, TableLike, Value,
};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) fn edited(
    text: &str,
    change: impl FnOnce(&mut Document) -> Result<()>,
) -> Result<String> {
    let body = text.trim_start_matches(BYTE_ORDER_MARK);
    let mark = text.strip_suffix(body).unwrap_or_default();
    // `toml_edit` writes only line feeds, so restore the file's own line ends afterwards.
    let line_end = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let body = if body.trim().is_empty() {
        "version = 1\n"
    } else {
        body
    };
    let mut document = Document(body.replace("\r\n", "\n").parse()?);
    change(&mut document)?;
    // Leave at least one key, or a running server would take the file for lost and refuse to
    // reload.
    if document.names().is_empty() && document.0.iter().all(|(key, _)| key == "plugins") {
        document.0.insert("version", toml_edit::value(1));
    }
    let body = document.0.to_string().replace('\n', line_end);
    Ok(format!("{mark}{body}"))
}

pub(crate) struct Document(DocumentMut);

impl Document {
    pub(crate) fn plugin(&self, name: &str) -> Option<&dyn TableLike> {
        self.0.get("plugins")?.get(name)?.as_table_like()
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        let plugins = self.0.get("plugins").and_then(Item::as_table_like);
        let entries = plugins.into_iter().flat_map(|plugins| plugins.iter());
        entries.map(|(name, _)| name).collect()
    }

    /// The hooks that the plugin has taken the place of.
    pub(crate) fn adopted(&self, name: &str) -> Vec<Adopted> {
        let list = self
            .plugin(name)
            .and_then(|table| table.get("adopted"))
            .cloned();
        let list = list.and_then(|item| item.into_value().ok());
        let tables = list.iter().filter_map(Value::as_array).flatten();
        let records = tables
            .filter_map(Value::as_inline_table)
            .filter_map(|table| {
                let text = |key| Some(table.get(key)?.as_str()?.to_owned());
                Some(Adopted {
                    agent: text("agent")?,
                    file: text("file")?,
                    event: text("event")?,
                    matcher: text("matcher"),
                    hook: text("hook")?,
                })
            });
        records.collect()
    }

    /// Sets a key at the top level.
    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        PluginTable(self.0.as_table_mut()).set(key, value);
    }

    /// The plugin's table. A new one goes to the end of the file.
    pub(crate) fn plugin_mut(&mut self, name: &str) -> Result<PluginTable<'_>> {
        let mut table = Table::new();
        let has_headers = self.0.get("plugins").is_none_or(Item::is_table);
        if has_headers && self.plugin(name).is_none() {
            // Comments at the end of the file stay above it.
            let comments = self.0.trailing().as_str().unwrap_or_default().trim_end();
            let line_end = if comments.is_empty() { "" } else { "\n" };
            let prefix = format!("{comments}{line_end}\n");
            table.decor_mut().set_prefix(prefix);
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

    /// Removes a plugin's table. Its comments stay, because they may be about something else.
    pub(crate) fn remove(&mut self, name: &str) {
        let Some(plugins) = self.0.get_mut("plugins").and_then(Item::as_table_like_mut) else {
            return;
        };
        let mut comments = String::new();
        if let Some((key, item)) = plugins.get_key_value(name) {
            collect_comments(key, item, &mut comments);
        }
        let removed = plugins.remove(name);
        let position = removed.and_then(|item| item.as_table()?.position());
        if comments.is_empty() {
            return;
        }
        let mut headers = Vec::new();
        collect_headers(self.0.as_table(), &mut headers);
        let next = position.and_then(|own| headers.into_iter().filter(|&it| it > own).min());
        match next.and_then(|next| header_at(self.0.as_table_mut(), next)) {
            Some(decor) => {
                comments.extend(decor.prefix().and_then(RawString::as_str));
                decor.set_prefix(comments);
            }
            None => {
                comments += self.0.trailing().as_str().unwrap_or_default();
                self.0.set_trailing(comments);
            }
        }
    }
}

fn collect_comments(key: &Key, item: &Item, comments: &mut String) {
    keep_comments(key.leaf_decor(), comments);
    if let Some(value) = item.as_value() {
        keep_comments(value.decor(), comments);
    }
    let array = item.as_array_of_tables().into_iter().flatten();
    for table in array.chain(item.as_table()) {
        keep_comments(table.decor(), comments);
        let entries = table.iter().filter_map(|(key, _)| table.get_key_value(key));
        entries.for_each(|(key, item)| collect_comments(key, item, comments));
    }
}

fn keep_comments(decor: &Decor, comments: &mut String) {
    let around = [decor.prefix(), decor.suffix()];
    let texts = around.into_iter().flatten().filter_map(RawString::as_str);
    for text in texts.filter(|text| text.contains('#')) {
        comments.extend([text.trim_start_matches([' ', '\t']).trim_end(), "\n"]);
    }
}

fn collect_headers(table: &Table, positions: &mut Vec<isize>) {
    for inner in table.iter().filter_map(|(_, item)| item.as_table()) {
        if !inner.is_implicit() && !inner.is_dotted() {
            positions.extend(inner.position());
        }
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
    /// Sets a key, and keeps any comment beside its old value.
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

    pub(crate) fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    /// Removes a key of an inner table, if there is that table.
    pub(crate) fn remove_in(&mut self, table: &str, key: &str) {
        (self.0.get_mut(table).and_then(Item::as_table_like_mut)).map(|table| table.remove(key));
    }

    pub(crate) fn grant(&mut self, permit: &Permit) -> Result<()> {
        let Some(scope) = permit.scope() else {
            return self.set_in("grants", permit.key(), true);
        };
        let mut grants = self.inner("grants")?;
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

    /// Sets a key of an inner table, such as `limits`.
    pub(crate) fn set_in(&mut self, table: &str, key: &str, value: impl Into<Value>) -> Result<()> {
        let mut table = self.inner(table)?;
        table.set(key, value);
        table.tidy();
        Ok(())
    }

    fn inner(&mut self, key: &str) -> Result<PluginTable<'_>> {
        let item = self.0.entry(key).or_insert(InlineTable::new().into());
        let table = item.as_table_like_mut().map(PluginTable);
        table.with_context(|| format!("`{key}` is not a table"))
    }

    /// Removes the space that stood before an inline table's closing brace. `toml_edit` keeps it
    /// with the value that used to be last.
    fn tidy(&mut self) {
        for value in self.0.iter_mut().filter_map(|(_, it)| it.as_value_mut()) {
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

#[cfg(test)]
mod tests {
    use hookwall_host::Config;
    use hookwall_tests::seeded;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    /// Two plugins, in each way of writing them.
    const LAYOUTS: &[&str] = &[
        "# 1\n[plugins.a]\nsource = 'a'\n\n# 2\n[plugins.b]\nsource = 'b'\n# 3",
        "# 1\n[plugins.a]\nsource = 'a'\n[audit] # 2\n[plugins.b]\nsource = 'b'\n# 3\n[plugins.a.settings]\nx = 1\n",
        "[plugins] # 1\n# 2\na = { source = 'a' }\n# 3\nb.source = 'b'\n",
        "# 1\nplugins.a.source = 'a'\n# 2\nplugins.b.source = 'b'\n# 3\n[audit]\n",
        "# 1\nplugins = { a = { source = 'a' }, b.source = 'b' } # 2\n# 3\n",
        "[plugins.a]\n# 1\nsource = 'a' # 2\n[[plugins.a.grants.http]]\norigin = 'http://a'\n# 3\n[plugins.b]\nsource = 'b'\n",
    ];

    fn plugins(text: &str) -> Vec<(String, usize)> {
        let config = Config::parse(text.trim_start_matches(BYTE_ORDER_MARK), "c.toml".as_ref());
        let plugins = config
            .unwrap_or_else(|error| panic!("{error}\n{text}"))
            .plugins;
        let mut all = Vec::from_iter(
            plugins
                .iter()
                .map(|plugin| (plugin.name.clone(), plugin.permits().count())),
        );
        all.sort();
        all
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn edits_do_what_they_say_and_keep_every_comment(
            layout in select(LAYOUTS),
            (mark, line_end) in (select(&["", BYTE_ORDER_MARK][..]), select(&["\n", "\r\n"][..])),
            steps in proptest::collection::vec((any::<bool>(), select(&["a", "b", "c"][..])), 1..4),
        ) {
            let mut text = format!("{mark}{}", layout.replace('\n', line_end));
            let mut expected = std::collections::BTreeMap::from_iter(plugins(&text));
            for (port, (adds, name)) in steps.into_iter().enumerate() {
                text = edited(&text, |document| {
                    if !adds {
                        expected.remove(name);
                        document.remove(name);
                        return Ok(());
                    }
                    *expected.entry(name.into()).or_default() += 1;
                    let mut table = document.plugin_mut(name)?;
                    table.set("source", "new");
                    table.grant(&format!("http=http://b:{}", port + 1).parse()?)
                })
                .unwrap();
                prop_assert_eq!(plugins(&text), Vec::from_iter(expected.clone()));
                prop_assert!(["# 1", "# 2", "# 3"].iter().all(|comment| text.matches(comment).count() == 1), "{}", text);
                prop_assert!(text.starts_with(mark) && text.matches(line_end).count() == text.matches('\n').count());
            }
        }
    }
}
