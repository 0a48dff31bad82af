//! Operands and constants.

use super::instruction::is_opcode;
use super::parser::{Parsed, Parser, closer};
use super::token::{Token, integer_value, name_of, unquote, wide_value};
use super::{Operand, Shape, Term, TypeId};

/// Whether `word` starts a constant that is not an expression.
pub fn starts_constant(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer" | "splat" | "asm")
        || matches!(word, "blockaddress" | "dso_local_equivalent" | "no_cfi" | "ptrauth")
}

impl<'a> Parser<'a> {
    /// A type and a value.
    pub fn operand(&mut self) -> Parsed<Operand<'a>> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// A value that is said to have type `ty`.
    pub fn value(&mut self, ty: TypeId) -> Parsed<Operand<'a>> {
        let start = self.span.start;
        let term = self.nested(|parser| parser.term(ty))?;
        let fits = match (&term, self.types.shape(ty)) {
            (Term::Integer(_), shape) => matches!(shape, Shape::Int(_)),
            (Term::Float(_), shape) => matches!(shape, Shape::Float(..)),
            (Term::Global(_), shape) => matches!(shape, Shape::Pointer { .. }),
            (Term::Expression(expression), _) => expression.ty.is_none_or(|own| self.types.agree(own, ty)),
            _ => true,
        };
        self.require(fits, self.since(start), "this constant does not have the type written before it")?;
        Ok(Operand { ty, term, span: self.since(start) })
    }

    pub fn at_value(&self) -> bool {
        use Token::*;
        matches!(self.token, Local | Global | Integer | Float | Bytes)
            || self.token == Word && (starts_constant(self.word) || is_opcode(self.word))
            || self.token == Open && self.word != "("
    }

    fn term(&mut self, ty: TypeId) -> Parsed<Term<'a>> {
        if *self.types.shape(ty) == Shape::Other("metadata") {
            return self.metadata_operand().map(|()| Term::Other);
        }
        if !self.at_value() {
            return Err(self.unexpected("a value"));
        }
        Ok(match self.token {
            Token::Local => Term::Local(self.use_local()),
            Token::Global => Term::Global(name_of(self.advance())),
            Token::Integer if let Shape::Int(bits @ 65..) = *self.types.shape(ty) => {
                let value = wide_value(self.advance()) & u128::MAX >> 128u32.saturating_sub(bits);
                Term::Bits([value as u64, (value >> 64) as u64])
            }
            Token::Float if let Some(bits) = half_bits(self.word, self.types.shape(ty)) => {
                self.advance();
                Term::Bits([bits.into(), 0])
            }
            Token::Integer => Term::Integer(integer_value(self.advance())),
            Token::Float => float_value(self.advance()).map_or(Term::Other, Term::Float),
            Token::Bytes => Term::Bytes(unquote(&self.advance()[1..])),
            Token::Open => self.aggregate()?,
            _ if is_opcode(self.word) => self.expression()?.map_or(Term::Other, Term::Expression),
            _ => self.keyword_constant()?,
        })
    }

    /// Values that metadata wraps are no uses: they need not be available, and are never rewritten.
    fn metadata_operand(&mut self) -> Parsed<()> {
        while self.word != "," && self.token != Token::Close {
            self.skip()?;
        }
        Ok(())
    }

    fn aggregate(&mut self) -> Parsed<Term<'a>> {
        let open = self.advance();
        let packed = open == "<" && self.eat("{");
        let members = self.list(if packed { "`}`" } else { closer(open) }, Self::operand)?;
        if packed {
            self.expect("`>`")?;
        }
        Ok(Term::Aggregate(members.into()))
    }

    fn keyword_constant(&mut self) -> Parsed<Term<'a>> {
        Ok(match self.advance() {
            "true" => Term::Integer(1),
            "false" => Term::Integer(0),
            "null" | "zeroinitializer" | "undef" => Term::Zero,
            "poison" => Term::Poison,
            "none" => Term::Other,
            "asm" => {
                while self.token == Token::Word {
                    self.advance();
                }
                self.take(Token::String, "assembly code")?;
                self.expect("`,`")?;
                self.take(Token::String, "constraints").map(|_| Term::Other)?
            }
            _ => self.skip().map(|()| Term::Other)?,
        })
    }
}

/// The bits of a `half` or `bfloat` constant that is spelled by them.
fn half_bits(token: &str, shape: &Shape) -> Option<u16> {
    let prefix = match shape {
        Shape::Float("half", _) => "0xH",
        Shape::Float("bfloat", _) => "0xR",
        _ => return None,
    };
    u16::from_str_radix(token.strip_prefix(prefix)?, 16).ok()
}

/// The value of a `float` or `double` constant; other formats have a letter after `0x`.
fn float_value(token: &str) -> Option<f64> {
    match token.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(f64::from_bits),
        None => token.parse().ok(),
    }
}
