//! Edits JSON settings of the shape `hooks` → event → groups → `hooks` →
//! handlers, and keeps every other byte as the user wrote it.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Value, json};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Why a settings file was left as it is.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    /// The agent would not read it either.
    #[error("it is not valid JSON: {0}")]
    NotJson(String),
    /// It is JSON of another shape.
    #[error("{0} is not a JSON {1}")]
    Shape(String, &'static str),
    /// Parsers differ on which of the two counts.
    #[error("it has the key `{0}` twice")]
    Repeated(String),
    /// No shell could run the command.
    #[error("a path holds a NUL character")]
    Nul(#[from] shlex::QuoteError),
}

/// A handler's fields, in the order in which they are written.
pub(crate) type Handler = Vec<(&'static str, Value)>;

pub(crate) struct Settings {
    mark: &'static str,
    root: CstRootNode,
    top: CstObject,
    /// Tells hookwall's commands from the user's.
    is_ours: fn(&str) -> bool,
}

impl Settings {
    pub(crate) fn parse(text: &str, is_ours: fn(&str) -> bool) -> Result<Self, SettingsError> {
        let (mark, text) = match text.strip_prefix(BYTE_ORDER_MARK) {
            Some(text) => (BYTE_ORDER_MARK, text),
            None => ("", text),
        };
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        // The editing parser forgives more than the agent does.
        serde_json::from_str::<Value>(text)
            .map_err(|why| SettingsError::NotJson(why.to_string()))?;
        let root = CstRootNode::parse(text, &ParseOptions::default())
            .map_err(|why| SettingsError::NotJson(why.to_string()))?;
        let top = (root.object_value()).ok_or(SettingsError::Shape("it".into(), "object"))?;
        Ok(Self {
            mark,
            root,
            top,
            is_ours,
        })
    }

    pub(crate) fn text(&self) -> String {
        format!("{}{}", self.mark, self.root)
    }

    pub(crate) fn value(&self, key: &str) -> Option<Value> {
        self.top.get(key)?.to_serde_value()
    }

    /// Makes `handler` hookwall's only one at `event`, in a group that matches everything.
    pub(crate) fn set(&self, event: &str, handler: Handler) -> Result<(), SettingsError> {
        only(&self.top, "hooks")?;
        let hooks = (self.top.object_value_or_create("hooks"))
            .ok_or(SettingsError::Shape("`hooks`".into(), "object"))?;
        only(&hooks, event)?;
        let groups = (hooks.array_value_or_create(event))
            .ok_or_else(|| SettingsError::Shape(format!("`hooks.{event}`"), "array"))?;

        let wanted = json!({ "hooks": [Value::from_iter(handler.clone())] });
        let ours = self.groups_with_ours(&groups);
        if let [(group, _)] = ours.as_slice()
            && group.to_serde_value() == Some(wanted)
        {
            return Ok(());
        }

        let fields = handler
            .into_iter()
            .map(|(key, value)| (key.into(), scalar(value)));
        let handlers = CstInputValue::Array(vec![CstInputValue::Object(fields.collect())]);
        let group = CstInputValue::Object(vec![("hooks".into(), handlers)]);
        // An outdated group keeps its place among the user's.
        match ours.first().and_then(|(group, _)| group.element_index()) {
            Some(index) => groups.insert(index, group),
            None => groups.append(group),
        };
        ours.into_iter().for_each(remove);
        Ok(())
    }

    /// Removes hookwall's handlers, and whatever held nothing else.
    pub(crate) fn clear(&self) -> Result<(), SettingsError> {
        let Some(hooks) = only(&self.top, "hooks")? else {
            return Ok(());
        };
        let Some(events) = hooks.object_value() else {
            return Ok(());
        };
        let had_events = !events.properties().is_empty();
        for event in events.properties() {
            let Some(groups) = event.array_value() else {
                continue;
            };
            let ours = self.groups_with_ours(&groups);
            let had_ours = !ours.is_empty();
            ours.into_iter().for_each(remove);
            if had_ours && groups.elements().is_empty() {
                event.remove();
            }
        }
        if had_events && events.properties().is_empty() {
            hooks.remove();
        }
        Ok(())
    }

    /// Each group that holds handlers of hookwall's, and those handlers.
    fn groups_with_ours(&self, groups: &CstArray) -> Vec<(CstNode, Vec<CstNode>)> {
        let is_ours = |handler: &CstNode| {
            let handler = handler.to_serde_value().unwrap_or_default();
            handler
                .get("command")
                .and_then(Value::as_str)
                .is_some_and(self.is_ours)
        };
        let with_ours = groups.elements().into_iter().map(|group| {
            let ours: Vec<_> = handlers(&group).into_iter().filter(is_ours).collect();
            (group, ours)
        });
        with_ours.filter(|(_, ours)| !ours.is_empty()).collect()
    }
}

fn handlers(group: &CstNode) -> Vec<CstNode> {
    let handlers = group
        .as_object()
        .and_then(|group| group.array_value("hooks"));
    handlers
        .map(|handlers| handlers.elements())
        .unwrap_or_default()
}

fn remove((group, ours): (CstNode, Vec<CstNode>)) {
    if ours.len() == handlers(&group).len() {
        group.remove();
    } else {
        ours.into_iter().for_each(CstNode::remove);
    }
}

fn only(object: &CstObject, key: &str) -> Result<Option<CstObjectProp>, SettingsError> {
    let mut found = (object.properties().into_iter())
        .filter(|property| property.decoded_name().as_deref() == Some(key));
    match (found.next(), found.next()) {
        (first, None) => Ok(first),
        _ => Err(SettingsError::Repeated(key.into())),
    }
}

fn scalar(value: Value) -> CstInputValue {
    match value {
        Value::String(text) => CstInputValue::String(text),
        other => CstInputValue::Number(other.to_string()),
    }
}
