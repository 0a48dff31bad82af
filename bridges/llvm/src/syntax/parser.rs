//! The cursor over tokens that each part of the grammar moves.

use logos::Logos;

use super::body::Scope;
use super::token::{Token, integer_value};
use super::{Span, Types};
use crate::{Cause, ReadError, limits};

/// The error is boxed to keep the frames of the recursive rules small.
pub type Parsed<T> = Result<T, Box<ReadError>>;

pub struct Parser<'a> {
    pub text: &'a str,
    lexer: logos::Lexer<'a, Token>,
    /// The token that comes next, its text and its place.
    pub token: Token,
    pub word: &'a str,
    pub span: Span,
    /// Where the last token ended.
    pub consumed: u32,
    depth: u32,
    pub types: Types<'a>,
    pub scope: Scope<'a>,
    /// The globals and metadata that were named, all of which the module must define.
    pub references: Vec<Span>,
}

impl<'a> Parser<'a> {
    /// A parser that starts at `offset`.
    pub fn new(text: &'a str, offset: u32) -> Self {
        let mut lexer = Token::lexer(text);
        lexer.bump(offset as usize);
        let mut parser = Self {
            text,
            lexer,
            token: Token::End,
            word: "",
            span: Span::at(offset),
            consumed: offset,
            depth: 0,
            types: Types::default(),
            scope: Scope::default(),
            references: Vec::new(),
        };
        parser.advance();
        parser
    }

    /// Takes the next token.
    pub fn advance(&mut self) -> &'a str {
        if matches!(self.token, Token::Global | Token::MetadataNumber) {
            self.references.push(self.span);
        }
        self.consumed = self.span.end;
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Invalid));
        self.span = Span { start: self.lexer.span().start as u32, end: self.lexer.span().end as u32 };
        std::mem::replace(&mut self.word, self.lexer.slice())
    }

    /// The text of the token after the next.
    pub fn peek(&self) -> &'a str {
        let mut lexer = self.lexer.clone();
        lexer.next();
        lexer.slice()
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.word == word;
        if found {
            self.advance();
        }
        found
    }

    /// Takes the token that `quoted` spells between backquotes.
    pub fn expect(&mut self, quoted: &'static str) -> Parsed<()> {
        if self.eat(&quoted[1..quoted.len() - 1]) { Ok(()) } else { Err(self.unexpected(quoted)) }
    }

    pub fn take(&mut self, token: Token, expected: &'static str) -> Parsed<&'a str> {
        if self.token == token { Ok(self.advance()) } else { Err(self.unexpected(expected)) }
    }

    pub fn integer(&mut self) -> Parsed<u64> {
        self.take(Token::Integer, "an integer").map(integer_value)
    }

    /// Parses items with commas between them, up to and including the bracket in backquotes.
    pub fn list<T>(&mut self, close: &'static str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        if self.word != &close[1..2] {
            items.push(item(self)?);
            while self.eat(",") {
                items.push(item(self)?);
            }
        }
        self.expect(close)?;
        Ok(items)
    }

    /// Runs a rule that can recur.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == limits::NESTING {
            return Err(self.error(self.span, Cause::TooDeep));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Skips a token, or a bracket and all up to its match.
    pub fn skip(&mut self) -> Parsed<()> {
        match self.token {
            Token::Invalid | Token::End | Token::Close => Err(self.unexpected("more of this item")),
            Token::Open => self.nested(|parser| {
                let close = closer(parser.advance());
                while !matches!(parser.token, Token::Close | Token::End) {
                    parser.skip()?;
                }
                parser.expect(close)
            }),
            _ => Ok(_ = self.advance()),
        }
    }

    /// Whether the next token is the first on its line, or the end.
    pub fn at_line_start(&self) -> bool {
        self.token == Token::End || self.text[self.consumed as usize..self.span.start as usize].contains(['\r', '\n'])
    }

    pub fn skip_line(&mut self) -> Parsed<()> {
        while !self.at_line_start() {
            self.skip()?;
        }
        Ok(())
    }

    /// What was taken from `start` on.
    pub fn since(&self, start: u32) -> Span {
        Span { start, end: self.consumed }
    }

    pub fn error(&self, span: Span, cause: Cause) -> Box<ReadError> {
        Box::new(ReadError::new(self.text, span, cause))
    }

    /// Fails at `span` unless `holds`.
    pub fn require(&self, holds: bool, span: Span, otherwise: &'static str) -> Parsed<()> {
        if holds { Ok(()) } else { Err(self.error(span, Cause::Invalid(otherwise))) }
    }

    pub fn unexpected(&self, expected: &'static str) -> Box<ReadError> {
        if self.token == Token::End {
            return self.error(Span::at(self.consumed), Cause::Truncated(expected));
        }
        let shown = self.word.chars().take(40).map(|char| if char.is_control() { '\u{fffd}' } else { char });
        self.error(self.span, Cause::Expected { expected, found: shown.collect() })
    }
}

/// The bracket that closes `open`, in backquotes.
pub fn closer(open: &str) -> &'static str {
    match open {
        "(" => "`)`",
        "[" => "`]`",
        "{" => "`}`",
        _ => "`>`",
    }
}
