//! What can be read of a request that is malformed, cut off or too large.

use std::fmt;

use hookwall_core::{EventKind, Fields, InputError};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value};

/// Enough to address an answer, and to know what a failure means.
#[derive(Default)]
pub(super) struct Head {
    pub(super) id: Value,
    pub(super) kind: Option<EventKind>,
}

impl Head {
    pub(super) fn of(fields: Fields) -> Self {
        let (id, kind) = (id(fields), fields.text("event"));
        Self {
            id: id.ok().flatten().unwrap_or_default(),
            kind: kind.ok().and_then(|name| name.parse().ok()),
        }
    }

    /// From the keys that come before whatever is wrong with `bytes`.
    pub(super) fn salvage(bytes: &[u8]) -> Self {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        // A value counts only if something follows it: `12` may be what is left of `123`.
        let whole = text.trim_end_matches(|c| c != ',' && c != '}');
        let mut found = Found(Map::new());
        _ = serde_json::Deserializer::from_str(whole).deserialize_map(&mut found);
        Fields::new("", &found.0.into())
            .map(Self::of)
            .unwrap_or_default()
    }
}

pub(super) fn id(fields: Fields) -> Result<Option<Value>, InputError> {
    fields.optional("id", "an integer, or a string of up to 256 bytes", |id| {
        let is_short_text = id.as_str().is_some_and(|id| id.len() <= 256);
        (id.is_i64() || id.is_u64() || is_short_text).then(|| id.clone())
    })
}

/// Keeps what it has read when an error comes.
struct Found(Map<String, Value>);

impl<'de> Visitor<'de> for &mut Found {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" | "event" => _ = self.0.insert(key, map.next_value()?),
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}
