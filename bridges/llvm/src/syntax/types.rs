//! Types, each stored once.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Span;
use super::parser::{Parsed, Parser};
use super::token::{Token, is_number};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape<'a> {
    Void,
    Int(u32),
    /// Its keyword and bits.
    Float(&'a str, u32),
    /// Before LLVM 15 a pointer's type says what it points to.
    Pointer {
        pointee: Option<TypeId>,
        space: u32,
    },
    Array(u64, TypeId),
    Vector {
        count: u64,
        scalable: bool,
        element: TypeId,
    },
    Struct {
        fields: Box<[TypeId]>,
        packed: bool,
    },
    Named(&'a str),
    Function {
        result: TypeId,
        parameters: Box<[TypeId]>,
        variadic: bool,
    },
    /// `label`, `metadata`, `token` or a type of the target's, as written.
    Other(&'a str),
}

#[derive(Clone, Debug, Default)]
pub struct Types<'a> {
    shapes: Vec<Shape<'a>>,
    ids: FxHashMap<Shape<'a>, TypeId>,
    /// What each named type stands for; an opaque one stands for itself.
    pub bodies: FxHashMap<&'a str, TypeId>,
    /// Where each named type is first used.
    pub first_uses: Vec<Span>,
    /// Whether any pointer type has a pointee.
    pub has_typed_pointers: bool,
}

impl<'a> Types<'a> {
    pub fn intern(&mut self, shape: Shape<'a>) -> TypeId {
        *self.ids.entry(shape).or_insert_with_key(|shape| {
            self.shapes.push(shape.clone());
            TypeId(self.shapes.len() as u32 - 1)
        })
    }

    /// The shape of `ty`, or of the type that it names.
    pub fn shape(&self, ty: TypeId) -> &Shape<'a> {
        match &self.shapes[ty.0 as usize] {
            named @ Shape::Named(name) => self.bodies.get(name).map_or(named, |body| &self.shapes[body.0 as usize]),
            shape => shape,
        }
    }

    /// The shape of a vector's lanes, or else of `ty`.
    pub fn lane(&self, ty: TypeId) -> &Shape<'a> {
        match self.shape(ty) {
            Shape::Vector { element, .. } => self.shape(*element),
            shape => shape,
        }
    }

    /// The type of an aggregate's member.
    pub fn member(&self, ty: TypeId, index: Option<u64>) -> Option<TypeId> {
        match self.shape(ty) {
            Shape::Array(_, element) | Shape::Vector { element, .. } => Some(*element),
            Shape::Struct { fields, .. } => fields.get(usize::try_from(index?).ok()?).copied(),
            _ => None,
        }
    }

    /// Whether a value of one type can be used as the other. Pointees do not count, as in LLVM 17 and later.
    pub fn agree(&self, one: TypeId, other: TypeId) -> bool {
        one == other
            || match (self.shape(one), self.shape(other)) {
                (Shape::Pointer { space: one, .. }, Shape::Pointer { space: other, .. }) => one == other,
                (one, other) => one == other,
            }
    }

    /// A pointer in the style of the module.
    pub fn pointer_to(&mut self, pointee: TypeId, space: u32) -> TypeId {
        self.intern(Shape::Pointer { pointee: self.has_typed_pointers.then_some(pointee), space })
    }

    pub fn spell(&self, ty: TypeId) -> String {
        let list = |types: &[TypeId]| types.iter().map(|&ty| self.spell(ty)).collect_vec();
        match &self.shapes[ty.0 as usize] {
            Shape::Void => "void".into(),
            Shape::Int(bits) => format!("i{bits}"),
            Shape::Float(word, _) | Shape::Other(word) => (*word).into(),
            Shape::Pointer { pointee, space } => {
                let space = if *space == 0 { String::new() } else { format!(" addrspace({space})") };
                pointee.map_or_else(|| format!("ptr{space}"), |pointee| format!("{}{space}*", self.spell(pointee)))
            }
            Shape::Array(count, element) => format!("[{count} x {}]", self.spell(*element)),
            Shape::Vector { count, scalable, element } => {
                format!("<{}{count} x {}>", if *scalable { "vscale x " } else { "" }, self.spell(*element))
            }
            Shape::Struct { fields, packed: false } => format!("{{ {} }}", list(fields).join(", ")),
            Shape::Struct { fields, packed: true } => format!("<{{ {} }}>", list(fields).join(", ")),
            Shape::Named(name) => (*name).into(),
            Shape::Function { result, parameters, variadic } => {
                let mut parameters = list(parameters).into_iter().chain(variadic.then(|| "...".into()));
                format!("{} ({})", self.spell(*result), parameters.join(", "))
            }
        }
    }
}

fn keyword_type(word: &str) -> Option<Shape<'_>> {
    Some(match word {
        "void" => Shape::Void,
        "ptr" => Shape::Pointer { pointee: None, space: 0 },
        "half" | "bfloat" => Shape::Float(word, 16),
        "float" => Shape::Float(word, 32),
        "double" => Shape::Float(word, 64),
        "x86_fp80" => Shape::Float(word, 80),
        "fp128" | "ppc_fp128" => Shape::Float(word, 128),
        "label" | "metadata" | "token" | "x86_mmx" | "x86_amx" | "target" => Shape::Other(word),
        _ => Shape::Int(word.strip_prefix('i').filter(|bits| is_number(bits))?.parse().ok().filter(|&bits| bits > 0)?),
    })
}

impl<'a> Parser<'a> {
    pub fn at_type(&self) -> bool {
        match self.token {
            Token::Word => keyword_type(self.word).is_some(),
            Token::Open => self.word != "(",
            token => token == Token::Local,
        }
    }

    pub fn ty(&mut self) -> Parsed<TypeId> {
        let base = self.nested(Self::base_type)?;
        self.type_suffixes(base)
    }

    fn type_suffixes(&mut self, base: TypeId) -> Parsed<TypeId> {
        let shape = match self.word {
            "(" => self.nested(|parser| parser.function_type(base))?,
            "*" | "addrspace" => {
                let space = self.address_space()?;
                self.expect("`*`")?;
                self.types.has_typed_pointers = true;
                Shape::Pointer { pointee: Some(base), space }
            }
            _ => return Ok(base),
        };
        let ty = self.types.intern(shape);
        self.nested(|parser| parser.type_suffixes(ty))
    }

    fn function_type(&mut self, result: TypeId) -> Parsed<Shape<'a>> {
        self.advance();
        let parameters = self.list("`)`", |parser| if parser.eat("...") { Ok(None) } else { parser.ty().map(Some) })?;
        let variadic = parameters.contains(&None);
        Ok(Shape::Function { result, parameters: parameters.into_iter().flatten().collect(), variadic })
    }

    pub fn address_space(&mut self) -> Parsed<u32> {
        if !self.eat("addrspace") {
            return Ok(0);
        }
        self.expect("`(`")?;
        let space = if self.token == Token::String { self.skip().map(|()| 0)? } else { self.integer()? as u32 };
        self.expect("`)`")?;
        Ok(space)
    }

    fn base_type(&mut self) -> Parsed<TypeId> {
        if !self.at_type() {
            return Err(self.unexpected("a type"));
        }
        let (span, word) = (self.span, self.advance());
        let shape = match word {
            "ptr" => Shape::Pointer { pointee: None, space: self.address_space()? },
            "target" => self.skip().map(|()| Shape::Other(&self.text[self.since(span.start).range()]))?,
            "{" => Shape::Struct { fields: self.list("`}`", Self::ty)?.into(), packed: false },
            "<" if self.eat("{") => Shape::Struct { fields: self.list("`}`", Self::ty)?.into(), packed: true },
            "<" => {
                let scalable = self.eat("vscale") && self.eat("x");
                let (count, element) = self.counted_type()?;
                Shape::Vector { count, scalable, element }
            }
            "[" => self.counted_type().map(|(count, element)| Shape::Array(count, element))?,
            _ => keyword_type(word).unwrap_or(Shape::Named(word)),
        };
        match word {
            "<" => self.expect("`>`")?,
            "[" => self.expect("`]`")?,
            _ => {}
        }
        if matches!(shape, Shape::Named(_)) && !self.types.ids.contains_key(&shape) {
            self.types.first_uses.push(span);
        }
        Ok(self.types.intern(shape))
    }

    fn counted_type(&mut self) -> Parsed<(u64, TypeId)> {
        let count = self.integer()?;
        self.expect("`x`")?;
        Ok((count, self.ty()?))
    }
}
