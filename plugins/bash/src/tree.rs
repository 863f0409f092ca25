//! Walks a parsed script.

use bashkit::parser::{
    AssignmentValue, Command, CompoundCommand, FunctionDef, IfCommand, ListOperator, Redirect,
    SimpleCommand, Word, WordPart,
};

pub(crate) enum Node<'a> {
    Simple(&'a SimpleCommand),
    Redirect(&'a Redirect),
    /// The words between `[[` and `]]`.
    Conditional(&'a [Word]),
    /// A loop's variable, and its values.
    Loop(&'a str, &'a [Word]),
    Part(&'a WordPart),
    /// The walk does not enter a function's body.
    Function(&'a FunctionDef),
    /// Syntax that the sandbox lacks.
    Unsupported(&'static str),
}

pub(crate) struct Walk<'a, 'b> {
    pub(crate) visit: &'b mut dyn FnMut(Node<'a>),
    /// Whether a condition always holds, or never does. Branches that it rules out are skipped.
    pub(crate) decide: fn(&Command) -> Option<bool>,
}

/// The text of a word that has no expansion.
pub(crate) fn literal(word: &Word) -> Option<&str> {
    match word.parts.as_slice() {
        [WordPart::Literal(text)] => Some(text),
        _ => None,
    }
}

impl<'a> Walk<'a, '_> {
    pub(crate) fn commands(&mut self, commands: &'a [Command]) {
        commands.iter().for_each(|command| self.command(command));
    }

    pub(crate) fn command(&mut self, command: &'a Command) {
        match command {
            Command::Simple(simple) => {
                (self.visit)(Node::Simple(simple));
                for assignment in &simple.assignments {
                    match &assignment.value {
                        AssignmentValue::Scalar(word) => self.words([word]),
                        AssignmentValue::Array(words) => self.words(words),
                    }
                }
                self.words([&simple.name].into_iter().chain(&simple.args));
                self.redirects(&simple.redirects);
            }
            Command::Pipeline(pipeline) => self.commands(&pipeline.commands),
            Command::List(list) => {
                self.command(&list.first);
                let mut holds = (self.decide)(&list.first);
                for (operator, command) in &list.rest {
                    match (operator, holds) {
                        (ListOperator::And, Some(false)) | (ListOperator::Or, Some(true)) => {
                            continue;
                        }
                        (ListOperator::Background, _) => (self.visit)(Node::Unsupported("`&`")),
                        _ => {}
                    }
                    self.command(command);
                    let is_certain = holds.is_some() || *operator == ListOperator::Semicolon;
                    holds = (self.decide)(command).filter(|_| is_certain);
                }
            }
            Command::Compound(compound, redirects) => {
                self.compound(compound);
                self.redirects(redirects);
            }
            Command::Function(function) => (self.visit)(Node::Function(function)),
        }
    }

    fn compound(&mut self, compound: &'a CompoundCommand) {
        match compound {
            CompoundCommand::If(choice) => self.branches(choice),
            CompoundCommand::For(each) => {
                let words = each.words.as_deref().unwrap_or_default();
                (self.visit)(Node::Loop(&each.variable, words));
                self.words(words);
                self.commands(&each.body);
            }
            CompoundCommand::ArithmeticFor(each) => self.commands(&each.body),
            CompoundCommand::While(it) => [&it.condition, &it.body].map(|it| self.commands(it))[0],
            CompoundCommand::Until(it) => [&it.condition, &it.body].map(|it| self.commands(it))[0],
            CompoundCommand::Case(case) => {
                self.words([&case.word]);
                for item in &case.cases {
                    self.words(&item.patterns);
                    self.commands(&item.commands);
                }
            }
            CompoundCommand::Subshell(body) | CompoundCommand::BraceGroup(body) => {
                self.commands(body);
            }
            CompoundCommand::Conditional(words) => {
                (self.visit)(Node::Conditional(words));
                self.words(words);
            }
            CompoundCommand::Arithmetic(_) => {}
            CompoundCommand::Select(_) => (self.visit)(Node::Unsupported("`select`")),
            CompoundCommand::Time(_) => (self.visit)(Node::Unsupported("`time`")),
            CompoundCommand::Coproc(_) => (self.visit)(Node::Unsupported("`coproc`")),
        }
    }

    fn branches(&mut self, choice: &'a IfCommand) {
        let others = choice.elif_branches.iter().map(|(test, body)| (test, body));
        for (test, body) in [(&choice.condition, &choice.then_branch)]
            .into_iter()
            .chain(others)
        {
            self.commands(test);
            let holds = test.last().and_then(self.decide);
            if holds != Some(false) {
                self.commands(body);
            }
            if holds == Some(true) {
                return;
            }
        }
        self.commands(choice.else_branch.as_deref().unwrap_or_default());
    }

    fn redirects(&mut self, redirects: &'a [Redirect]) {
        for redirect in redirects {
            (self.visit)(Node::Redirect(redirect));
            self.words([&redirect.target]);
        }
    }

    pub(crate) fn words(&mut self, words: impl IntoIterator<Item = &'a Word>) {
        for part in words.into_iter().flat_map(|word| &word.parts) {
            (self.visit)(Node::Part(part));
            match part {
                WordPart::CommandSubstitution(commands)
                | WordPart::ProcessSubstitution { commands, .. } => self.commands(commands),
                WordPart::CompoundAssignment { elements, .. } => self.words(elements.iter()),
                WordPart::ParameterExpansion { operand, .. } if operand.contains(['$', '`']) => {
                    self.words([parse_operand(operand)]);
                }
                WordPart::BadSubstitution(_) => {
                    (self.visit)(Node::Unsupported("a bad substitution"))
                }
                _ => {}
            }
        }
    }
}

/// The tree has the `b` of `${a:-b}` only as text. An instance lasts for one call, so this may leak.
pub(crate) fn parse_operand(operand: &str) -> &'static Word {
    Box::leak(Box::new(bashkit::parser::Parser::parse_word_string(
        operand,
    )))
}
