//! JSON text that is edited in place, so that every byte outside an edit stays
//! as the user wrote it, and removing what was added gives the old text back.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::SettingsError;

/// The keys and indices that lead to a value, indices in decimal.
pub(crate) type Path<'a> = &'a [&'a str];

pub(crate) struct Document {
    mark: &'static str,
    text: String,
}

/// Where a value is, and where its members are if it is an object or an array.
struct Place {
    span: Range<usize>,
    members: Vec<Range<usize>>,
}

impl Document {
    /// A blank text reads as an empty object.
    pub(crate) fn parse(text: &str) -> Result<Self, SettingsError> {
        let mark = if text.starts_with('\u{feff}') {
            "\u{feff}"
        } else {
            ""
        };
        let text = text.strip_prefix(mark).unwrap_or(text);
        let text = if text.trim().is_empty() { "{}\n" } else { text }.into();
        let document = Self { mark, text };
        document.value()?;
        Ok(document)
    }

    pub(crate) fn text(&self) -> String {
        format!("{}{}", self.mark, self.text)
    }

    /// The whole document, read as strictly as an agent reads it.
    pub(crate) fn value(&self) -> Result<Value, SettingsError> {
        Ok(serde_json::from_str(&self.text)?)
    }

    /// Adds a last member to the array at `path`, or with a `key` to the object there.
    pub(crate) fn append(
        &mut self,
        path: Path,
        key: Option<&str>,
        value: &Value,
    ) -> Result<(), SettingsError> {
        let Place { span, members } = self.find(path)?;
        let key = key
            .map(|key| format!("{}: ", Value::from(key)))
            .unwrap_or_default();
        let (at, lead, trail) = match members.last() {
            Some(last) => (
                last.end..last.end,
                format!(",{}", self.lead(last.start)),
                String::new(),
            ),
            None => {
                let outer = self.line_start(span.start);
                (
                    span.start + 1..span.end - 1,
                    format!("{outer}{}", self.unit()),
                    outer,
                )
            }
        };
        let value = self.render(value, lead.trim_start_matches(','))?;
        self.text
            .replace_range(at, &format!("{lead}{key}{value}{trail}"));
        Ok(())
    }

    pub(crate) fn replace(&mut self, path: Path, value: &Value) -> Result<(), SettingsError> {
        let span = self.find(path)?.span;
        let value = self.render(value, self.lead(span.start))?;
        self.text.replace_range(span, &value);
        Ok(())
    }

    /// Removes the member at `path`, and the comma that goes with it.
    pub(crate) fn remove(&mut self, path: Path) -> Result<(), SettingsError> {
        let end = self.find(path)?.span.end;
        let Place { span, members } =
            self.find(path.split_last().map_or(path, |(_, parent)| parent))?;
        let before = members.iter().rfind(|member| member.end < end);
        let gone = match (before, members.as_slice()) {
            (Some(before), _) => before.end..end,
            (None, [first, next, ..]) => first.start..next.start,
            (None, _) => span.start + 1..span.end - 1,
        };
        self.text.replace_range(gone, "");
        Ok(())
    }

    fn find(&self, path: Path) -> Result<Place, SettingsError> {
        let lost = || SettingsError::Shape(format!("`{}`", path.join(".")), "value");
        let parsed =
            jsonc_parser::parse_to_ast(&self.text, &Default::default(), &Default::default());
        let root = parsed
            .ok()
            .and_then(|parsed| parsed.value)
            .ok_or_else(lost)?;
        let mut value = &root;
        for &step in path {
            let member = match value {
                ast::Value::Array(array) => step
                    .parse()
                    .ok()
                    .and_then(|at: usize| array.elements.get(at)),
                ast::Value::Object(object) => {
                    let mut named = object
                        .properties
                        .iter()
                        .filter(|member| member.name.as_str() == step);
                    match (named.next(), named.next()) {
                        (first, None) => first.map(|member| &member.value),
                        _ => return Err(SettingsError::Repeated(step.into())),
                    }
                }
                _ => None,
            };
            value = member.ok_or_else(lost)?;
        }
        let members = match value {
            ast::Value::Array(array) => array.elements.iter().map(span).collect(),
            ast::Value::Object(object) => object.properties.iter().map(span).collect(),
            _ => Vec::new(),
        };
        Ok(Place {
            span: span(value),
            members,
        })
    }

    /// `value` as it should stand after `lead`: on one line, unless `lead` starts a new one.
    fn render(&self, value: &Value, lead: &str) -> Result<String, SettingsError> {
        if !lead.contains('\n') {
            return Ok(value.to_string());
        }
        let mut json = Vec::new();
        let formatter = PrettyFormatter::with_indent(self.unit().as_bytes());
        value.serialize(&mut Serializer::with_formatter(&mut json, formatter))?;
        Ok(String::from_utf8_lossy(&json).replace('\n', lead))
    }

    /// The white space before `at`, from its last line break on.
    fn lead(&self, at: usize) -> &str {
        let before = self.text.get(..at).unwrap_or_default();
        let space = before.get(before.trim_end().len()..).unwrap_or_default();
        space
            .get(space.rfind(self.newline()).unwrap_or(0)..)
            .unwrap_or_default()
    }

    /// A line break, and the indent of the line that holds `at`.
    fn line_start(&self, at: usize) -> String {
        let line = self
            .text
            .get(..at)
            .and_then(|before| before.rsplit('\n').next());
        format!("{}{}", self.newline(), indent(line.unwrap_or_default()))
    }

    /// One level of the file's indent.
    fn unit(&self) -> &str {
        let lines = self.text.lines().filter(|line| !line.trim().is_empty());
        lines
            .map(indent)
            .find(|indent| !indent.is_empty())
            .unwrap_or("  ")
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn indent(line: &str) -> &str {
    line.split(|c| c != ' ' && c != '\t')
        .next()
        .unwrap_or_default()
}
