//! The table of an adopted hook.

use anyhow::Result;
use hookwall_author::adopt::Folders;
use hookwall_host::{Permit, Plugin, Source};
use toml_edit::{Array, InlineTable};

use crate::config_file::PluginTable;
use crate::native_hooks::OF_PLUGIN;

/// Gives `new` what the user may have changed in `old`. It keeps what `new` has come to need.
pub(super) fn keep_choices(old: &Plugin, new: &mut Plugin) {
    let mut kept = old.clone();
    if source(old) != source(new) && new.adopted.iter().any(|it| it.file.starts_with(OF_PLUGIN)) {
        // Each version of a Claude Code plugin has a copy of its own, which its grants name.
        (new.enabled, new.mode, new.on_failure) = (old.enabled, old.mode, old.on_failure);
        (new.kinds, new.tools, new.limits) = (kept.kinds, kept.tools, kept.limits);
        return;
    }
    if old.is_native() != new.is_native() {
        // These mean something else to a `command`.
        kept.settings
            .retain(|key, _| key != "arguments" && key != "shell");
        (kept.settings).extend(
            new.settings
                .get("arguments")
                .map(|it| ("arguments".into(), it.clone())),
        );
        (kept.variables, kept.limits.deadline) = (Vec::new(), new.limits.deadline);
        kept.source = new.source.clone();
    }
    kept.extend(new.permits());
    for (list, needed) in [
        (&mut kept.variables, &new.variables),
        (&mut kept.programs, &new.programs),
    ] {
        list.extend(Vec::from_iter(
            needed.iter().filter(|it| !list.contains(it)).cloned(),
        ));
    }
    *new = kept;
}

fn source(plugin: &Plugin) -> Vec<String> {
    match &plugin.source {
        Source::Inline { text, .. } => vec![text.clone()],
        Source::Command { arguments, .. } => arguments.clone(),
        other => vec![other.to_string()],
    }
}

pub(super) fn is_same(old: &Plugin, new: &Plugin) -> bool {
    let permits = |plugin: &Plugin| {
        std::collections::BTreeSet::from_iter(plugin.permits().map(|it| it.to_string()))
    };
    (source(old), old.is_native(), permits(old)) == (source(new), new.is_native(), permits(new))
        && (&old.events, &old.kinds, &old.tools, &old.settings)
            == (&new.events, &new.kinds, &new.tools, &new.settings)
        && (&old.limits, &old.variables, &old.programs)
            == (&new.limits, &new.variables, &new.programs)
        && (old.enabled, old.mode, old.on_failure) == (new.enabled, new.mode, new.on_failure)
}

/// Sets the keys that `adopt` decides, and leaves the others as they are.
pub(super) fn write(table: &mut PluginTable, plugin: &Plugin, folders: &Folders) -> Result<()> {
    let (key, value) = match &plugin.source {
        Source::Inline { text, .. } => ("script", text.into()),
        Source::Command { arguments, .. } => ("command", Array::from_iter(arguments).into()),
        other => (
            "source",
            toml_edit::Value::from(folders.written(other.to_string().as_ref())),
        ),
    };
    let replaced = [
        "source",
        "script",
        "command",
        "settings",
        "variables",
        "programs",
    ];
    replaced
        .into_iter()
        .filter(|it| *it != key)
        .for_each(|it| table.remove(it));
    table.set(key, value);
    table.set(
        "events",
        Array::from_iter(plugin.events.iter().map(|it| it.as_str())),
    );
    if let Some(policy) = plugin.on_failure {
        table.set("on-failure", policy.as_str());
    }
    for (key, value) in &plugin.settings {
        table.configure(key, value)?;
    }
    if let Some(deadline) = plugin.limits.deadline {
        table.set_in(
            "limits",
            "deadline-ms",
            i64::try_from(deadline.as_millis().max(1))?,
        )?;
    }
    for key in ["read", "stat"] {
        table.remove_in("grants", key);
    }
    // An origin is the user's own addition, and may have headers that would be lost.
    (plugin.permits().filter(|it| !matches!(it, Permit::Http(_))))
        .try_for_each(|it| table.grant(&it))?;
    for (key, list) in [
        ("variables", &plugin.variables),
        ("programs", &plugin.programs),
    ] {
        if !list.is_empty() {
            table.set(key, Array::from_iter(list));
        }
    }
    let records = plugin.adopted.iter().map(|it| {
        let fields = [
            ("agent", Some(&it.agent)),
            ("file", Some(&it.file)),
            ("event", Some(&it.event)),
            ("matcher", it.matcher.as_ref()),
            ("hook", Some(&it.hook)),
        ];
        InlineTable::from_iter(
            fields
                .into_iter()
                .filter_map(|(key, text)| Some((key, text?))),
        )
    });
    table.set("adopted", Array::from_iter(records));
    Ok(())
}
