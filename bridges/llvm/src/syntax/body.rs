//! Functions: their signatures, blocks and local names.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use vplan_core::ir::Block;

use super::parser::{Parsed, Parser};
use super::token::{Token, name_of};
use super::{Attributes, BasicBlock, Definition, Home, Instruction, Local, LocalData, Shape, Signature, Span, TypeId};
use crate::Cause;

/// The local names of the function that is being read.
#[derive(Default)]
pub struct Scope<'a> {
    locals: FxHashMap<Cow<'a, str>, Local>,
    /// Each name's definition, or else its first use.
    rows: Vec<Result<LocalData<'a>, Span>>,
    /// What the next value without a name is called.
    next_number: u64,
}

impl<'a> Scope<'a> {
    fn find(&mut self, name: Cow<'a, str>, span: Span) -> Local {
        *self.locals.entry(name).or_insert_with(|| {
            self.rows.push(Err(span));
            Local(self.rows.len() as u32 - 1)
        })
    }
}

impl<'a> Parser<'a> {
    pub fn use_local(&mut self) -> Local {
        let (span, name) = (self.span, name_of(self.advance()));
        self.scope.find(name.into(), span)
    }

    /// Takes the next token if it is a `token`, which names something.
    fn optional_name(&mut self, token: Token) -> Option<Span> {
        (self.token == token).then_some(self.span).inspect(|_| _ = self.advance())
    }

    fn define(&mut self, written: Option<Span>, place: Home, ty: Option<TypeId>) -> Parsed<Local> {
        let span = written.unwrap_or(self.span);
        let name: Cow<str> = match written {
            Some(span) => name_of(&self.text[span.range()]).into(),
            None => self.scope.next_number.to_string().into(),
        };
        let local = self.scope.find(name.clone(), span);
        if self.scope.rows[local.0 as usize].is_ok() {
            return Err(self.error(span, Cause::Redefined(format!("%{name}"))));
        }
        if let Ok(number) = name.parse::<u32>().map(u64::from) {
            self.require(number >= self.scope.next_number, span, "the numbers of values must ascend")?;
            self.scope.next_number = number + 1;
        }
        self.scope.rows[local.0 as usize] = Ok(LocalData { name, place, ty });
        Ok(local)
    }

    /// From `define` or `declare` to the end of the attributes.
    pub fn signature(&mut self) -> Parsed<Signature<'a>> {
        let start = self.span.start;
        self.advance();
        while matches!(self.token, Token::MetadataName | Token::MetadataNumber) {
            self.advance();
        }
        let (mut attributes, result) = (self.attributes()?, self.ty()?);
        let name = name_of(self.take(Token::Global, "the function's name")?);
        self.expect("`(`")?;
        self.scope = Scope::default();
        let parameters = self.list("`)`", |parser| {
            if parser.eat("...") {
                return Ok(None);
            }
            let (ty, attributes, name) = (parser.ty()?, parser.attributes()?, parser.optional_name(Token::Local));
            parser.define(name, Home::Parameter(parser.scope.rows.len() as u32), Some(ty))?;
            Ok(Some((ty, attributes)))
        })?;
        let span = self.since(start);
        self.function_attributes(&mut attributes)?;
        let variadic = parameters.iter().any(Option::is_none);
        let parameters = parameters.into_iter().flatten().collect();
        Ok(Signature { name, attributes, result, parameters, variadic, span, attributes_end: self.consumed })
    }

    /// The rest of a function after its signature.
    pub fn definition(&mut self, signature: Signature<'a>) -> Parsed<Definition<'a>> {
        let mut clauses = Attributes::default();
        while !self.eat("{") {
            if matches!(self.token, Token::End | Token::Label | Token::Local) {
                return Err(self.unexpected("`{`"));
            }
            clauses.0.push(self.clause()?);
        }
        let (mut blocks, mut instructions) = (Vec::new(), Vec::new());
        while blocks.is_empty() || !self.eat("}") {
            if self.eat("uselistorder") {
                self.skip_line()?;
            } else {
                blocks.push(self.block(Block(blocks.len() as u32), &mut instructions)?);
            }
        }
        instructions.shrink_to_fit();
        let undefined = |span: Span| self.error(span, Cause::Undefined(self.text[span.range()].into()));
        let mut locals =
            self.scope.rows.iter().map(|row| row.clone().map_err(undefined)).collect::<Parsed<Vec<_>>>()?;
        locals.shrink_to_fit();
        let definition = Definition { signature, clauses, locals, blocks, instructions };
        self.check(&definition).map(|()| definition)
    }

    fn block(&mut self, block: Block, instructions: &mut Vec<Instruction<'a>>) -> Parsed<BasicBlock> {
        let (start, first) = (self.span.start, instructions.len());
        let (name, ty) = (self.optional_name(Token::Label), self.types.intern(Shape::Other("label")));
        let label = self.define(name, Home::Block(block), Some(ty))?;
        while !instructions[first..].last().is_some_and(Instruction::is_terminator) {
            if self.token == Token::DebugRecord {
                self.advance();
                self.skip()?;
            } else if matches!(self.token, Token::Label | Token::Close) {
                return Err(self.unexpected("a terminator such as `br` or `ret` to end the block"));
            } else {
                instructions.push(self.statement(Home::Instruction(block, instructions.len() as u32))?);
            }
        }
        Ok(BasicBlock { label, start, instructions: first..instructions.len() })
    }

    /// An instruction with the name of its result.
    fn statement(&mut self, place: Home) -> Parsed<Instruction<'a>> {
        let (start, name) = (self.span.start, self.optional_name(Token::Local));
        if name.is_some() {
            self.expect("`=`")?;
        }
        let instruction = self.instruction()?;
        let yields = instruction.ty.is_none_or(|ty| *self.types.shape(ty) != Shape::Void);
        self.require(yields || name.is_none(), self.since(start), "an instruction without a value cannot be named")?;
        let result = if yields { Some(self.define(name, place, instruction.ty)?) } else { None };
        Ok(Instruction { result, start, ..instruction })
    }
}
