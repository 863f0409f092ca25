//! hookwall's entries in settings of the shape `hooks` → event → groups →
//! `hooks` → handlers.

use serde_json::{Value, json};

use crate::document::Document;

/// Why a settings file was left as it is.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    /// The agent would not read it either.
    #[error("it is not valid JSON")]
    NotJson(#[from] serde_json::Error),
    /// It is JSON of another shape.
    #[error("{0} is not a JSON {1}")]
    Shape(String, &'static str),
    /// Parsers differ on which of the two counts.
    #[error("it has the key `{0}` twice")]
    Repeated(String),
    /// No shell could run the command.
    #[error("a path cannot be quoted")]
    Unquotable(#[from] shlex::QuoteError),
}

type Result<T> = std::result::Result<T, SettingsError>;

pub(crate) struct Settings {
    pub(crate) document: Document,
    /// Tells hookwall's commands from the user's.
    is_ours: fn(&str) -> bool,
}

/// Where one of hookwall's handlers is, among an event's groups.
struct Found {
    group: String,
    handler: String,
    /// Whether its group holds no other handler.
    alone: bool,
}

impl Settings {
    pub(crate) fn parse(text: &str, is_ours: fn(&str) -> bool) -> Result<Self> {
        let document = Document::parse(text)?;
        if !document.value()?.is_object() {
            return Err(SettingsError::Shape("it".into(), "object"));
        }
        Ok(Self { document, is_ours })
    }

    /// Makes `handler` hookwall's only one at `event`, in a group that matches everything.
    pub(crate) fn set(&mut self, event: &str, handler: Value) -> Result<()> {
        let group = json!({ "hooks": [handler] });
        let settings = self.document.value()?;
        let groups = match settings.get("hooks") {
            None => {
                return self
                    .document
                    .append(&[], Some("hooks"), &json!({ event: [group] }));
            }
            Some(Value::Object(events)) => match events.get(event) {
                None => {
                    return self
                        .document
                        .append(&["hooks"], Some(event), &json!([group]));
                }
                Some(Value::Array(groups)) => groups,
                Some(_) => return Err(SettingsError::Shape(format!("`hooks.{event}`"), "array")),
            },
            Some(_) => return Err(SettingsError::Shape("`hooks`".into(), "object")),
        };

        match self.find(event)?.as_slice() {
            [_] if groups.contains(&group) => Ok(()),
            // An outdated group keeps its place among the user's.
            [only] if only.alone => self
                .document
                .replace(&["hooks", event, &only.group], &group),
            _ => {
                self.remove_from(event)?;
                self.document.append(&["hooks", event], None, &group)
            }
        }
    }

    /// Removes hookwall's handlers, and whatever held nothing else. Says whether there were any.
    pub(crate) fn clear(&mut self) -> Result<bool> {
        let settings = self.document.value()?;
        let events = settings.get("hooks").and_then(Value::as_object);
        let mut removed = false;
        for event in events.into_iter().flat_map(|events| events.keys()) {
            if self.remove_from(event)? {
                removed = true;
                if self.groups(event)?.is_empty() {
                    self.document.remove(&["hooks", event])?;
                }
            }
        }
        if removed && self.document.value()?.get("hooks") == Some(&json!({})) {
            self.document.remove(&["hooks"])?;
        }
        Ok(removed)
    }

    fn remove_from(&mut self, event: &str) -> Result<bool> {
        let mut removed = false;
        while let Some(Found {
            group,
            handler,
            alone,
        }) = self.find(event)?.pop()
        {
            match alone {
                true => self.document.remove(&["hooks", event, &group])?,
                false => self
                    .document
                    .remove(&["hooks", event, &group, "hooks", &handler])?,
            }
            removed = true;
        }
        Ok(removed)
    }

    fn find(&self, event: &str) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for (group, fields) in self.groups(event)?.iter().enumerate() {
            let handlers = list(fields.get("hooks"));
            for (handler, fields) in handlers.iter().enumerate() {
                if fields
                    .get("command")
                    .and_then(Value::as_str)
                    .is_some_and(self.is_ours)
                {
                    found.push(Found {
                        group: group.to_string(),
                        handler: handler.to_string(),
                        alone: handlers.len() == 1,
                    });
                }
            }
        }
        Ok(found)
    }

    fn groups(&self, event: &str) -> Result<Vec<Value>> {
        let settings = self.document.value()?;
        Ok(list(settings.get("hooks").and_then(|events| events.get(event))).to_vec())
    }
}

pub(crate) fn list(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
