//! Parses the supported part of Python. Each error names what is not supported.

use std::iter::Peekable;
use std::vec::IntoIter;

use serde_json::Value;

use super::tokens::{self, Token};

const MODULES: &[&str] = &["json", "os", "sys"];
const FUNCTIONS: &[&str] = &[
    "isinstance",
    "json.dumps",
    "json.load",
    "json.loads",
    "os.environ.get",
    "os.getenv",
    "print",
    "str",
    "sys.exit",
    "sys.stdin.read",
    "sys.stdout.write",
];
const METHODS: &[&str] = &["endswith", "get", "lower", "replace", "startswith", "strip"];
const VALUES: &[&str] = &["sys.argv", "sys.stdin", "os.environ"];

type Result<T> = std::result::Result<T, String>;

pub(super) enum Statement {
    Import(Vec<String>),
    Assign(String, Expression),
    Evaluate(Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// Each handler has the names of its exceptions, or none for all.
    Try(Vec<Statement>, Vec<(Vec<String>, Vec<Statement>)>),
}

pub(super) enum Expression {
    Constant(Value),
    /// A variable, or a module's member with its dots.
    Name(String),
    List(Vec<Expression>),
    Dictionary(Vec<(Expression, Expression)>),
    Call(String, Vec<Expression>),
    Method(Box<Expression>, String, Vec<Expression>),
    /// An operator and its operands. `if` has the condition first, and `[` is a subscript.
    Operation(&'static str, Vec<Expression>),
}

pub(super) fn program(code: &str) -> Result<Vec<Statement>> {
    let mut parser = Parser(tokens::split(code)?.into_iter().peekable());
    let statements = parser.block(0)?;
    match parser.0.peek() {
        None => Ok(statements),
        Some(_) => Err(parser.unexpected()),
    }
}

struct Parser(Peekable<IntoIter<Token>>);

impl Parser {
    fn unexpected(&mut self) -> String {
        match self.0.peek() {
            Some(Token::Word(word)) => format!("`{word}` there"),
            _ => "this syntax".into(),
        }
    }

    fn takes(&mut self, word: &str) -> bool {
        (self
            .0
            .next_if(|it| matches!(it, Token::Word(it) if it == word)))
        .is_some()
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        self.takes(word)
            .then_some(())
            .ok_or_else(|| self.unexpected())
    }

    /// Takes a line that has this indent and starts with `word`.
    fn takes_clause(&mut self, indent: usize, word: &str) -> bool {
        let start = [Token::Line(indent), Token::Word(word.into())];
        self.0.clone().take(2).eq(start) && self.0.nth(1).is_some()
    }

    fn name(&mut self) -> Result<String> {
        let is_name = |it: &Token| matches!(it, Token::Word(it) if it.starts_with(|c: char| c.is_alphabetic() || c == '_'));
        match self.0.next_if(is_name) {
            Some(Token::Word(name)) => Ok(name),
            _ => Err(self.unexpected()),
        }
    }

    fn block(&mut self, indent: usize) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while self.0.next_if_eq(&Token::Line(indent)).is_some() {
            if self.takes("if") {
                statements.push(self.branches(indent)?);
            } else if self.takes("try") {
                statements.push(self.attempt(indent)?);
            } else {
                statements.extend(self.line()?);
            }
        }
        Ok(statements)
    }

    /// What follows the colon of a clause that has this indent.
    fn body(&mut self, indent: usize) -> Result<Vec<Statement>> {
        self.expect(":")?;
        match self.0.peek() {
            Some(&Token::Line(inner)) if inner > indent => self.block(inner),
            _ => self.line(),
        }
    }

    fn branches(&mut self, indent: usize) -> Result<Statement> {
        let (condition, body) = (self.expression()?, self.body(indent)?);
        let otherwise = match () {
            () if self.takes_clause(indent, "elif") => vec![self.branches(indent)?],
            () if self.takes_clause(indent, "else") => self.body(indent)?,
            () => Vec::new(),
        };
        Ok(Statement::If(condition, body, otherwise))
    }

    fn attempt(&mut self, indent: usize) -> Result<Statement> {
        let (body, mut handlers) = (self.body(indent)?, Vec::new());
        while self.takes_clause(indent, "except") {
            let mut names = Vec::new();
            while !matches!(self.0.peek(), Some(Token::Word(it)) if it == ":") {
                if !["(", ",", ")", "json", "."].iter().any(|it| self.takes(it)) {
                    // The exception's own name is never set, so a use of it is refused.
                    let is_alias = self.takes("as");
                    names.extend(Some(self.name()?).filter(|_| !is_alias));
                }
            }
            handlers.push((names, self.body(indent)?));
        }
        match handlers.is_empty() {
            true => Err(self.unexpected()),
            false => Ok(Statement::Try(body, handlers)),
        }
    }

    fn line(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            if self.takes("import") {
                let mut modules = vec![self.name()?];
                while self.takes(",") {
                    modules.push(self.name()?);
                }
                modules.iter().try_for_each(|it| known(MODULES, it))?;
                statements.push(Statement::Import(modules));
            } else if !self.takes("pass") {
                statements.push(match (self.expression()?, self.takes("=")) {
                    (Expression::Name(name), true) if !name.contains('.') => {
                        Statement::Assign(name, self.expression()?)
                    }
                    (_, true) => return Err("this assignment".into()),
                    (expression, false) => Statement::Evaluate(expression),
                });
            }
            if !self.takes(";") || matches!(self.0.peek(), None | Some(Token::Line(_))) {
                return Ok(statements);
            }
        }
    }

    fn expression(&mut self) -> Result<Expression> {
        let value = self.chain(&["or", "and"], Self::negation)?;
        if !self.takes("if") {
            return Ok(value);
        }
        let condition = self.chain(&["or", "and"], Self::negation)?;
        self.expect("else")?;
        Ok(Expression::Operation(
            "if",
            vec![condition, value, self.expression()?],
        ))
    }

    /// Operands that are joined by `operators`, of which the first binds the least.
    fn chain(
        &mut self,
        operators: &[&'static str],
        operand: fn(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let Some((&operator, tighter)) = operators.split_first() else {
            return operand(self);
        };
        let mut left = self.chain(tighter, operand)?;
        while self.takes(operator) {
            left = Expression::Operation(operator, vec![left, self.chain(tighter, operand)?]);
        }
        Ok(left)
    }

    fn negation(&mut self) -> Result<Expression> {
        let not = |inner| Expression::Operation("not", vec![inner]);
        if self.takes("not") {
            return self.negation().map(not);
        }
        let left = self.chain(&["+"], Self::postfix)?;
        let (operator, is_negated) = match ["==", "!=", "in", "not", "is"]
            .into_iter()
            .find(|it| self.takes(it))
        {
            None => return Ok(left),
            Some("!=") => ("==", true),
            Some("not") => self.expect("in").map(|()| ("in", true))?,
            Some("is") => ("is", self.takes("not")),
            Some(operator) => (operator, false),
        };
        let test = Expression::Operation(operator, vec![left, self.chain(&["+"], Self::postfix)?]);
        Ok(if is_negated { not(test) } else { test })
    }

    fn postfix(&mut self) -> Result<Expression> {
        let mut value = self.atom()?;
        loop {
            if self.takes("[") {
                value = Expression::Operation("[", vec![value, self.expression()?]);
                self.expect("]")?;
            } else if self.takes(".") {
                let method = self.name()?;
                known(METHODS, &method)?;
                self.expect("(")?;
                value = Expression::Method(value.into(), method, self.items(")")?);
            } else {
                return Ok(value);
            }
        }
    }

    fn atom(&mut self) -> Result<Expression> {
        let constant = match self.0.peek() {
            Some(Token::Text(text)) => Some(text.as_str().into()),
            Some(Token::Word(word)) => match word.as_str() {
                "None" => Some(Value::Null),
                "True" | "False" => Some((word == "True").into()),
                number => number.parse::<u32>().ok().map(Into::into),
            },
            _ => None,
        };
        if let Some(value) = constant {
            self.0.next();
            return Ok(Expression::Constant(value));
        }
        if self.takes("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        }
        if self.takes("[") {
            return self.items("]").map(Expression::List);
        }
        if self.takes("{") {
            let entry = |it: &mut Self| {
                Ok((
                    it.expression()?,
                    it.expect(":").and_then(|()| it.expression())?,
                ))
            };
            return self.separated("}", entry).map(Expression::Dictionary);
        }

        let mut name = self.name()?;
        let is_module = MODULES.contains(&name.as_str());
        while is_module && self.takes(".") {
            name = format!("{name}.{}", self.name()?);
        }
        if !self.takes("(") {
            return is_module
                .then(|| known(VALUES, &name))
                .transpose()
                .map(|_| Expression::Name(name));
        }
        known(FUNCTIONS, &name)?;
        Ok(Expression::Call(name, self.items(")")?))
    }

    /// Of the keyword arguments, only `print`'s `end` is supported.
    fn items(&mut self, close: &str) -> Result<Vec<Expression>> {
        self.separated(close, |it| match it.expression()? {
            Expression::Name(name) if name == "end" && it.takes("=") => {
                Ok(Expression::Operation("end", vec![it.expression()?]))
            }
            item => Ok(item),
        })
    }

    fn separated<T>(
        &mut self,
        close: &str,
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.takes(close) {
            items.push(item(self)?);
            if !self.takes(",") {
                return self.expect(close).map(|()| items);
            }
        }
        Ok(items)
    }
}

fn known(names: &[&str], name: &str) -> Result<()> {
    names
        .contains(&name)
        .then_some(())
        .ok_or_else(|| format!("`{name}`"))
}
