//! The top level of a file.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::attributes::Attribute;
use super::parser::{Parsed, Parser};
use super::token::{Token, name_of, readable, unquote};
use super::{Attributes, DataLayout, Definition, Metadata, Node, Signature, Span, Term, TypeId, Types};
use crate::{Cause, ReadError, limits};

/// What a name that starts with `@` stands for.
#[derive(Debug)]
pub enum Global<'a> {
    /// `start` is where its type starts, and `is_final` says that it is a constant whose value follows.
    Variable {
        ty: TypeId,
        linkage: Attributes<'a>,
        start: u32,
        is_final: bool,
    },
    /// Another name for something, which may be any other global. Its type starts here.
    Alias(u32),
    Declared(Signature<'a>),
    /// A row of [`Module::definitions`].
    Defined(usize),
}

/// A file of LLVM IR that has been read and checked.
#[derive(Debug, Default)]
pub struct Module<'a> {
    pub(crate) text: &'a str,
    pub(crate) triple: Option<&'a str>,
    pub(crate) layout: DataLayout,
    pub(crate) types: Types<'a>,
    pub(crate) globals: BTreeMap<&'a str, Global<'a>>,
    pub(crate) definitions: Vec<Definition<'a>>,
    pub(crate) attribute_groups: FxHashMap<&'a str, Attributes<'a>>,
    pub(crate) metadata: Metadata<'a>,
    /// The lines that hold assembly, define a group, or name a list of metadata.
    pub(crate) directives: Vec<Span>,
    line_starts: OnceLock<Vec<u32>>,
}

impl<'a> Module<'a> {
    /// Reads the bytes of a file, which may turn out not to be text.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, ReadError> {
        if bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b") {
            return Err(ReadError::new("", Span::at(0), Cause::Bitcode));
        }
        Self::parse(str::from_utf8(bytes).map_err(|_| {
            let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            ReadError::new(valid, Span::at(valid.len().min(limits::FILE_BYTES) as u32), Cause::NotText)
        })?)
    }

    /// Reads LLVM IR.
    pub fn parse(text: &'a str) -> Result<Self, ReadError> {
        if text.len() > limits::FILE_BYTES {
            return Err(ReadError::new(text, Span::at(0), Cause::TooLarge));
        }
        let mut module = Self { text, ..Self::default() };
        module.metadata.text = text;
        let mut parser = Parser::new(text, 0);
        if looks_like_source_code(&text[parser.span.start as usize..]) {
            return Err(ReadError::new(text, parser.span, Cause::SourceCode));
        }
        while parser.token != Token::End {
            module.item(&mut parser).map_err(|error| *error)?;
        }
        module.types = parser.types;
        match module.first_undefined(&parser.references) {
            Some(span) => Err(ReadError::new(text, span, Cause::Undefined(text[span.range()].into()))),
            None => Ok(module),
        }
    }

    /// The text that was read.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The target triple.
    pub fn triple(&self) -> Option<&'a str> {
        self.triple
    }

    /// The names of the functions that have bodies, in the order of the file.
    pub fn function_names(&self) -> impl Iterator<Item = String> {
        self.definitions.iter().map(|definition| readable(definition.signature.name))
    }

    pub(crate) fn slice(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    /// The line that holds the byte at `offset`, from 1.
    pub(crate) fn line(&self, offset: u32) -> u32 {
        let starts = || self.text.match_indices('\n').map(|(newline, _)| newline as u32 + 1).collect();
        self.line_starts.get_or_init(starts).partition_point(|&start| start <= offset) as u32 + 1
    }

    pub(crate) fn signature(&self, name: &str) -> Option<&Signature<'a>> {
        match self.globals.get(name)? {
            Global::Declared(signature) => Some(signature),
            Global::Defined(row) => Some(&self.definitions[*row].signature),
            Global::Variable { .. } | Global::Alias(_) => None,
        }
    }

    /// `attributes` with each group replaced by its members. As in LLVM, one that is never defined has none.
    pub(crate) fn expand(&self, attributes: &Attributes<'a>) -> Attributes<'a> {
        fn members<'m, 'a>(module: &'m Module<'a>, attribute: &'m Attribute<'a>) -> &'m [Attribute<'a>] {
            match module.attribute_groups.get(attribute.key) {
                Some(group) => &group.0,
                None if attribute.key.starts_with('#') => &[],
                None => std::slice::from_ref(attribute),
            }
        }
        Attributes(attributes.0.iter().flat_map(|attribute| members(self, attribute)).copied().collect())
    }

    /// The constant whose type starts at `offset`. The types of its members are not those of the module's table.
    pub(crate) fn constant_at(&self, offset: u32) -> Option<Term<'a>> {
        Some(Parser::new(self.text, offset).operand().ok()?.term)
    }

    /// The clauses after the constant whose type starts at `offset`.
    pub(crate) fn clauses_at(&self, offset: u32) -> Option<Attributes<'a>> {
        let (mut parser, mut clauses) = (Parser::new(self.text, offset), Attributes::default());
        parser.operand().ok()?;
        while parser.eat(",") {
            clauses.0.push(parser.clause().ok()?);
        }
        Some(clauses)
    }

    fn item(&mut self, parser: &mut Parser<'a>) -> Parsed<()> {
        let (span, word) = (parser.span, parser.word);
        let redefined = match (parser.token, word) {
            (_, "define" | "declare") => return self.function(parser),
            (_, "target") => return self.target(parser),
            (_, "attributes") => return self.attribute_group(parser),
            (_, "source_filename" | "uselistorder" | "uselistorder_bb" | "deplibs") | (Token::Summary, _) => {
                parser.advance();
                return parser.skip_line();
            }
            (_, "module") | (Token::Comdat | Token::MetadataName, _) => {
                parser.advance();
                return parser.skip_line().map(|()| self.directives.push(parser.since(span.start)));
            }
            (Token::Local, _) => {
                let named = parser.ty()?;
                parser.expect("`=`")?;
                parser.expect("`type`")?;
                let body = if parser.eat("opaque") { named } else { parser.ty()? };
                parser.types.bodies.insert(word, body).is_some()
            }
            (Token::Global, _) => self.globals.insert(name_of(word), variable(parser)?).is_some(),
            (Token::MetadataNumber, _) => {
                let number = word[1..].parse().map_err(|_| parser.unexpected("a smaller number"))?;
                parser.advance();
                parser.expect("`=`")?;
                parser.eat("distinct");
                let node = Node(parser.span.start);
                if !parser.eat("!") {
                    parser.take(Token::MetadataName, "a metadata node")?;
                }
                parser.skip()?;
                self.metadata.numbered.insert(number, node).is_some()
            }
            _ => return Err(parser.unexpected("a function, a global, a type, attributes or metadata")),
        };
        if redefined { Err(parser.error(span, Cause::Redefined(word.into()))) } else { Ok(()) }
    }

    fn function(&mut self, parser: &mut Parser<'a>) -> Parsed<()> {
        let (has_body, signature) = (parser.word == "define", parser.signature()?);
        let (name, span) = (signature.name, signature.span);
        let global = if has_body {
            self.definitions.push(parser.definition(signature)?);
            Global::Defined(self.definitions.len() - 1)
        } else {
            if !matches!(parser.word, "define" | "declare") {
                parser.skip_line()?;
            }
            Global::Declared(signature)
        };
        match self.globals.insert(name, global) {
            Some(_) => Err(parser.error(span, Cause::Redefined(format!("@{name}")))),
            None => Ok(()),
        }
    }

    fn target(&mut self, parser: &mut Parser<'a>) -> Parsed<()> {
        parser.advance();
        let is_triple = parser.eat("triple");
        if !is_triple {
            parser.expect("`datalayout`")?;
        }
        parser.expect("`=`")?;
        let (span, value) = (parser.span, unquote(parser.take(Token::String, "a string")?));
        if is_triple {
            self.triple = Some(value);
        } else {
            let malformed = || parser.error(span, Cause::Invalid("the data layout is malformed"));
            self.layout = DataLayout::parse(value).ok_or_else(malformed)?;
        }
        Ok(())
    }

    fn attribute_group(&mut self, parser: &mut Parser<'a>) -> Parsed<()> {
        parser.advance();
        let group =
            self.attribute_groups.entry(parser.take(Token::AttributeGroup, "a number such as `#0`")?).or_default();
        parser.expect("`=`")?;
        parser.expect("`{`")?;
        while !parser.eat("}") {
            group.0.push(parser.attribute()?);
        }
        Ok(())
    }

    fn first_undefined(&self, references: &[Span]) -> Option<Span> {
        let is_defined = |token: &str| match token.split_at(1) {
            ("!", number) => number.parse().is_ok_and(|number| self.metadata.numbered.contains_key(&number)),
            ("%", _) => self.types.bodies.contains_key(token),
            // Intrinsics need no declaration.
            _ => self.globals.contains_key(name_of(token)) || name_of(token).starts_with("llvm."),
        };
        references.iter().chain(&self.types.first_uses).copied().filter(|&span| !is_defined(self.slice(span))).min()
    }
}

/// A global variable or an alias, from its name on.
fn variable<'a>(parser: &mut Parser<'a>) -> Parsed<Global<'a>> {
    const REPLACEABLE: [&str; 7] =
        ["external", "extern_weak", "weak", "linkonce", "common", "appending", "externally_initialized"];
    parser.advance();
    parser.expect("`=`")?;
    let linkage = parser.attributes()?;
    let (start, ty) = (parser.span.start, parser.ty()?);
    parser.skip_line()?;
    if linkage.has("alias") || linkage.has("ifunc") {
        return Ok(Global::Alias(start));
    }
    let is_variable = linkage.has("global") || linkage.has("constant");
    parser.require(is_variable, Span::at(start), "expected `global`, `constant` or `alias` before the type")?;
    let is_final = linkage.has("constant") && !REPLACEABLE.iter().any(|key| linkage.has(key));
    Ok(Global::Variable { ty, linkage, start, is_final })
}

/// Whether `text`, which starts with a token, starts as C does and as LLVM IR never can.
fn looks_like_source_code(text: &str) -> bool {
    const STARTS: [&str; 20] = [
        "void",
        "int",
        "long",
        "short",
        "char",
        "float",
        "double",
        "unsigned",
        "signed",
        "static",
        "const",
        "extern",
        "struct",
        "typedef",
        "enum",
        "inline",
        "size_t",
        "template",
        "namespace",
        "using",
    ];
    let word = text.split(|char: char| !char.is_alphanumeric() && char != '_').next().unwrap_or(text);
    text.starts_with('#') || text.starts_with("//") || STARTS.contains(&word) || word.ends_with("_t")
}
