//! Runs parsed Python. It raises an exception only where CPython surely raises the same.

use std::collections::HashMap;

use serde_json::Value;

use super::parse::{Expression, Statement};

/// Why a program does not go on.
pub(super) enum Stop {
    Exit(i32),
    Raise(Error),
    /// It needs what this names.
    Refuse(String),
}

#[derive(Clone, Copy)]
pub(super) enum Error {
    Attribute,
    Index,
    Json,
    Key,
}

impl Error {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Attribute => "AttributeError",
            Self::Index => "IndexError",
            Self::Json => "JSONDecodeError",
            Self::Key => "KeyError",
        }
    }

    fn is(self, class: &str) -> bool {
        let parent = match self {
            Self::Index | Self::Key => "LookupError",
            Self::Json => "ValueError",
            Self::Attribute => "Exception",
        };
        [self.name(), parent, "Exception"].contains(&class)
    }
}

type Result<T> = std::result::Result<T, Stop>;

fn refuse<T>(what: &str) -> Result<T> {
    Err(Stop::Refuse(format!("`{what}` in this way")))
}

pub(super) struct Process<'a> {
    pub(super) stdout: String,
    stdin: &'a str,
    variables: HashMap<String, Value>,
    modules: Vec<String>,
}

impl<'a> Process<'a> {
    pub(super) fn new(stdin: &'a str, arguments: &[String], env: &HashMap<String, String>) -> Self {
        let argv = ["-c"]
            .into_iter()
            .chain(arguments.iter().map(String::as_str));
        let variables = [
            ("sys.argv".into(), argv.collect()),
            ("os.environ".into(), env.clone().into_iter().collect()),
        ];
        Self {
            stdout: String::new(),
            stdin,
            variables: variables.into(),
            modules: Vec::new(),
        }
    }

    pub(super) fn run(&mut self, statements: &[Statement]) -> Result<()> {
        statements
            .iter()
            .try_for_each(|statement| self.step(statement))
    }

    fn step(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Import(modules) => self.modules.extend_from_slice(modules),
            Statement::Assign(name, value) => {
                let value = self.evaluate(value)?;
                self.variables.insert(name.clone(), value);
            }
            Statement::Evaluate(expression) => _ = self.evaluate(expression)?,
            Statement::If(condition, body, otherwise) => {
                let holds = is_true(&self.evaluate(condition)?);
                self.run(if holds { body } else { otherwise })?;
            }
            Statement::Try(body, handlers) => {
                let Err(stop) = self.run(body) else {
                    return Ok(());
                };
                let catches = |classes: &[String]| {
                    let any = |is: &dyn Fn(&str) -> bool| {
                        classes.is_empty()
                            || classes.iter().any(|it| it == "BaseException" || is(it))
                    };
                    match &stop {
                        Stop::Raise(error) => any(&|class| error.is(class)),
                        Stop::Exit(_) => any(&|class| class == "SystemExit"),
                        Stop::Refuse(_) => false,
                    }
                };
                let handler = handlers.iter().find(|(classes, _)| catches(classes));
                self.run(&handler.ok_or(stop)?.1)?;
            }
        }
        Ok(())
    }

    fn all(&mut self, expressions: &[Expression]) -> Result<Vec<Value>> {
        expressions.iter().map(|it| self.evaluate(it)).collect()
    }

    fn check_imported(&self, name: &str) -> Result<()> {
        match name.split_once('.') {
            Some((module, _)) if !self.modules.iter().any(|it| it == module) => refuse(name),
            _ => Ok(()),
        }
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<Value> {
        Ok(match expression {
            Expression::Constant(value) => value.clone(),
            Expression::Name(name) => {
                self.check_imported(name)?;
                self.variables
                    .get(name)
                    .cloned()
                    .map_or_else(|| refuse(name), Ok)?
            }
            Expression::List(items) => self.all(items)?.into(),
            Expression::Dictionary(entries) => {
                let entry = |(key, value): &_| match self.evaluate(key)? {
                    Value::String(key) => Ok((key, self.evaluate(value)?)),
                    _ => refuse("{"),
                };
                Value::Object(entries.iter().map(entry).collect::<Result<_>>()?)
            }
            Expression::Call(name, arguments) => {
                self.check_imported(name)?;
                self.call(name, arguments)?
            }
            Expression::Method(owner, name, arguments) => {
                method(&self.evaluate(owner)?, name, &self.all(arguments)?)?
            }
            Expression::Operation(operator, operands) => match (*operator, operands.as_slice()) {
                ("if", [condition, value, otherwise]) => {
                    let holds = is_true(&self.evaluate(condition)?);
                    self.evaluate(if holds { value } else { otherwise })?
                }
                ("or" | "and", [left, right]) => match self.evaluate(left)? {
                    left if is_true(&left) == (*operator == "or") => left,
                    _ => self.evaluate(right)?,
                },
                _ => operate(operator, &self.all(operands)?)?,
            },
        })
    }

    fn call(&mut self, name: &str, arguments: &[Expression]) -> Result<Value> {
        match (name, arguments) {
            ("json.load", [Expression::Name(file)]) if file == "sys.stdin" => {
                self.check_imported(file)?;
                return parse_json(std::mem::take(&mut self.stdin));
            }
            ("isinstance", [value, Expression::Name(class)]) => {
                let value = self.evaluate(value)?;
                return match class.as_str() {
                    "dict" => Ok(value.is_object().into()),
                    "list" => Ok(value.is_array().into()),
                    "str" => Ok(value.is_string().into()),
                    _ => refuse(name),
                };
            }
            ("print", [values @ .., Expression::Operation("end", end)]) => {
                let (values, end) = (self.all(values)?, self.all(end)?);
                return self.print(&values, &texts(&end)?.concat());
            }
            _ => {}
        }
        Ok(match (name, self.all(arguments)?.as_slice()) {
            ("print", values) => self.print(values, "\n")?,
            ("str", [value]) => text(value)?.into(),
            ("json.loads", [Value::String(text)]) => parse_json(text)?,
            ("json.dumps", [value]) => dump_json(value)?.into(),
            ("sys.stdin.read", []) => std::mem::take(&mut self.stdin).into(),
            ("sys.stdout.write", [Value::String(text)]) => {
                self.stdout += text;
                text.chars().count().into()
            }
            ("os.environ.get" | "os.getenv", values) => method(
                &self.evaluate(&Expression::Name("os.environ".into()))?,
                "get",
                values,
            )?,
            ("sys.exit", []) => return Err(Stop::Exit(0)),
            ("sys.exit", [status]) if let Some(status) = status.as_u64() => {
                return Err(Stop::Exit((status as u8).into()));
            }
            _ => return refuse(name),
        })
    }

    fn print(&mut self, values: &[Value], end: &str) -> Result<Value> {
        self.stdout += &(texts(values)?.join(" ") + end);
        Ok(Value::Null)
    }
}

fn method(owner: &Value, name: &str, arguments: &[Value]) -> Result<Value> {
    use Value::{Null, Object, String as Text};

    Ok(match (owner, name, arguments) {
        (Object(map), "get", [Text(key), default @ ..]) if default.len() < 2 => {
            map.get(key).or(default.first()).cloned().unwrap_or(Null)
        }
        (Text(text), "strip", []) => text
            .trim_matches(|c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c))
            .into(),
        (Text(text), "lower", []) => text.to_lowercase().into(),
        (Text(text), "replace", [Text(old), Text(new)]) => text.replace(old, new).into(),
        (Text(text), "startswith", [Text(start)]) => text.starts_with(start).into(),
        (Text(text), "endswith", [Text(end)]) => text.ends_with(end).into(),
        _ if (name == "get" && owner.is_object()) || (name != "get" && owner.is_string()) => {
            return refuse(name);
        }
        _ => return Err(Stop::Raise(Error::Attribute)),
    })
}

fn operate(operator: &str, operands: &[Value]) -> Result<Value> {
    use Value::{Array, Null, Object, String as Text};

    Ok(match (operator, operands) {
        ("not", [value]) => (!is_true(value)).into(),
        ("is" | "==", [value, Null]) => value.is_null().into(),
        ("==", [value, text @ Text(_)] | [text @ Text(_), value]) => (value == text).into(),
        ("+", [Text(left), Text(right)]) => format!("{left}{right}").into(),
        ("in", [Text(part), Text(text)]) => text.contains(part).into(),
        ("in", [Text(key), Object(map)]) => map.contains_key(key).into(),
        ("in", [text @ Text(_), Array(items)]) => items.contains(text).into(),
        ("[", [Object(map), Text(key)]) => map.get(key).ok_or(Stop::Raise(Error::Key))?.clone(),
        ("[", [Array(items), index]) if let Some(index) = index.as_u64() => items
            .get(index as usize)
            .ok_or(Stop::Raise(Error::Index))?
            .clone(),
        _ => return refuse(operator),
    })
}

fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
    }
}

fn texts(values: &[Value]) -> Result<Vec<String>> {
    values.iter().map(text).collect()
}

fn text(value: &Value) -> Result<String> {
    Ok(match value {
        Value::Null => "None".into(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Value::Number(number) if !number.is_f64() => number.to_string(),
        Value::String(text) => text.clone(),
        _ => return refuse("str"),
    })
}

/// Python takes some text that is no JSON, such as `NaN`. Only text that ends early is surely an error.
fn parse_json(text: &str) -> Result<Value> {
    serde_json::from_str(text).or_else(|error| match error.is_eof() {
        true => Err(Stop::Raise(Error::Json)),
        false => refuse("json.loads"),
    })
}

fn dump_json(value: &Value) -> Result<String> {
    let joined = |items: Result<Vec<String>>| Ok(items?.join(", "));
    Ok(match value {
        Value::Array(items) => format!("[{}]", joined(items.iter().map(dump_json).collect())?),
        Value::Object(map) => {
            let entry = |(key, value): (&String, _)| {
                Ok(format!(
                    "{}: {}",
                    dump_json(&key.as_str().into())?,
                    dump_json(value)?
                ))
            };
            format!("{{{}}}", joined(map.iter().map(entry).collect())?)
        }
        Value::Number(number) if number.is_f64() => return refuse("json.dumps"),
        _ => {
            let escaped = |unit: u16| match u8::try_from(unit) {
                Ok(byte @ ..0x7f) => char::from(byte).to_string(),
                _ => format!("\\u{unit:04x}"),
            };
            value.to_string().encode_utf16().map(escaped).collect()
        }
    })
}
