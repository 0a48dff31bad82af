//! Attributes, linkage and the other words that qualify a function, a call or a parameter.

use super::Span;
use super::instruction::is_opcode;
use super::parser::{Parsed, Parser};
use super::term::starts_constant;
use super::token::{Token, unquote};

/// `nounwind`, `align 4`, `memory(read)`, `"target-cpu"="haswell"` or the group `#0`.
#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    /// With its quotes, if it has any.
    pub key: &'a str,
    /// Without parentheses or quotes.
    pub argument: &'a str,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Attributes<'a>(pub Vec<Attribute<'a>>);

impl<'a> Attributes<'a> {
    /// The argument of `key`, which is empty if it takes none. Groups are not looked into.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.0.iter().rfind(|attribute| attribute.key == key).map(|attribute| attribute.argument)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }
}

impl<'a> Parser<'a> {
    fn at_attribute(&self) -> bool {
        match self.token {
            Token::Word => !self.at_type() && !starts_constant(self.word) && !is_opcode(self.word),
            token => matches!(token, Token::String | Token::AttributeGroup),
        }
    }

    /// The attributes before a type or a value.
    pub fn attributes(&mut self) -> Parsed<Attributes<'a>> {
        let mut attributes = Attributes::default();
        while self.at_attribute() {
            attributes.0.push(self.attribute()?);
        }
        Ok(attributes)
    }

    /// Adds the attributes that follow the parameters of a function or the arguments of a call.
    pub fn function_attributes(&mut self, attributes: &mut Attributes<'a>) -> Parsed<()> {
        const CLAUSES: [&str; 9] =
            ["section", "partition", "comdat", "align", "gc", "prefix", "prologue", "personality", "to"];
        while self.at_attribute() && !CLAUSES.contains(&self.word) {
            if self.token == Token::Word && self.at_line_start() {
                break;
            }
            attributes.0.push(self.attribute()?);
        }
        attributes.0.shrink_to_fit();
        Ok(())
    }

    /// What follows the attributes of a function or the value of a variable: `section "s"`, `comdat($c)`, `!dbg !1`.
    pub fn clause(&mut self) -> Parsed<Attribute<'a>> {
        let mut clause = self.attribute()?;
        if matches!(clause.key, "prefix" | "prologue" | "personality") {
            self.operand()?;
        } else if matches!(self.token, Token::String | Token::MetadataNumber) {
            clause.argument = unquote(self.advance());
        } else if self.eat("!") {
            self.skip()?;
        }
        Ok(clause)
    }

    pub fn attribute(&mut self) -> Parsed<Attribute<'a>> {
        let (start, key) = (self.span.start, self.word);
        self.skip()?;
        let argument = if self.word == "(" {
            let open = self.span.end as usize;
            self.skip()?;
            &self.text[open..self.consumed as usize - 1]
        } else if self.eat("=") || matches!(key, "align" | "cc") {
            unquote(self.advance())
        } else {
            ""
        };
        Ok(Attribute { key, argument, span: self.since(start) })
    }
}
