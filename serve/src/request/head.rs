//! What can be read of a request that is malformed, cut off or too large.

use std::fmt;

use hookwall_core::EventKind;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub(super) const ID: &str = "an integer, or a string of up to 256 bytes";

/// Enough to address an answer, and to know what a failure means.
#[derive(Default)]
pub(super) struct Head {
    pub(super) id: Value,
    pub(super) kind: Option<EventKind>,
}

impl Head {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let mut head = Self::default();
        let text = encoding_rs::UTF_8.decode(bytes).0;
        // What came before an error is kept.
        _ = serde_json::Deserializer::from_str(&text).deserialize_map(&mut head);
        head
    }
}

pub(super) fn is_id(id: &Value) -> bool {
    id.is_i64() || id.is_u64() || id.as_str().is_some_and(|id| id.len() <= 256)
}

impl<'de> Visitor<'de> for &mut Head {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        // An id counts only once something follows it: `12` may be what is left of `123`.
        let mut id = None;
        loop {
            let key = map.next_key::<String>()?;
            if let Some(id) = id.take().filter(is_id) {
                self.id = id;
            }
            match key.as_deref() {
                None => return Ok(()),
                Some("id") => id = Some(map.next_value()?),
                Some("event") => {
                    self.kind = EventKind::deserialize(map.next_value::<Value>()?).ok()
                }
                Some(_) => _ = map.next_value::<IgnoredAny>()?,
            }
        }
    }
}
