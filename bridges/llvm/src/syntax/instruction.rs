//! Instructions. Those that are never lifted are only searched for their operands.

use vplan_core::ir::{BinaryOp, Domain, Flags, Predicate, Sign};

use super::parser::{Parsed, Parser, closer};
use super::token::Token;
use super::{Attachment, Call, Instruction, Kind, Memory, Node, Operand, Shape, Term, TypeId};

/// The instructions that share a grammar.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Binary(BinaryOp),
    Cast,
    Terminator,
    /// The others that yield no value.
    Effect,
    Value,
}

fn family(opcode: &str) -> Option<Family> {
    use BinaryOp::*;
    Some(match opcode {
        "add" => Family::Binary(Add),
        "sub" => Family::Binary(Sub),
        "mul" => Family::Binary(Mul),
        "sdiv" => Family::Binary(SDiv),
        "udiv" => Family::Binary(UDiv),
        "srem" => Family::Binary(SRem),
        "urem" => Family::Binary(URem),
        "and" => Family::Binary(And),
        "or" => Family::Binary(Or),
        "xor" => Family::Binary(Xor),
        "shl" => Family::Binary(Shl),
        "lshr" => Family::Binary(LShr),
        "ashr" => Family::Binary(AShr),
        "fadd" => Family::Binary(FAdd),
        "fsub" => Family::Binary(FSub),
        "fmul" => Family::Binary(FMul),
        "fdiv" => Family::Binary(FDiv),
        "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp" | "sitofp" | "ptrtoint"
        | "ptrtoaddr" | "inttoptr" | "bitcast" | "addrspacecast" => Family::Cast,
        "br" | "switch" | "ret" | "unreachable" | "indirectbr" | "invoke" | "callbr" | "resume" | "catchswitch"
        | "catchret" | "cleanupret" => Family::Terminator,
        "store" | "fence" => Family::Effect,
        "frem" | "fneg" | "freeze" | "icmp" | "fcmp" | "select" | "phi" | "getelementptr" | "load" | "alloca"
        | "call" | "tail" | "musttail" | "notail" | "extractvalue" | "insertvalue" | "extractelement"
        | "insertelement" | "shufflevector" | "cmpxchg" | "atomicrmw" | "va_arg" | "landingpad" | "catchpad"
        | "cleanuppad" => Family::Value,
        _ => return None,
    })
}

pub fn is_opcode(word: &str) -> bool {
    family(word).is_some()
}

impl Instruction<'_> {
    pub fn is_terminator(&self) -> bool {
        family(self.opcode) == Some(Family::Terminator)
    }
}

/// What a flag means in the closed IR, which can do without some.
fn flag(word: &str) -> Option<Flags> {
    Some(match word {
        "nsw" => Flags::NO_SIGNED_WRAP,
        "nuw" => Flags::NO_UNSIGNED_WRAP,
        "exact" => Flags::EXACT,
        "disjoint" => Flags::DISJOINT,
        "nneg" => Flags::NON_NEGATIVE,
        "inbounds" => Flags::IN_BOUNDS,
        "nnan" => Flags::NO_NANS,
        "ninf" => Flags::NO_INFINITIES,
        "nsz" => Flags::NO_SIGNED_ZEROS,
        "reassoc" => Flags::REASSOCIATE,
        "contract" => Flags::CONTRACT,
        "afn" => Flags::APPROXIMATE,
        "fast" => Flags::PERMISSIONS | Flags::NO_NANS | Flags::NO_INFINITIES,
        "nusw" | "arcp" | "samesign" | "inalloca" | "swifterror" => Flags::empty(),
        _ => return None,
    })
}

/// An instruction's kind, its result's type and its operands.
type Parts<'a> = (Kind<'a>, Option<TypeId>, Vec<Operand<'a>>);

impl<'a> Parser<'a> {
    /// An instruction from its opcode on.
    pub fn instruction(&mut self) -> Parsed<Instruction<'a>> {
        let start = self.span.start;
        let family = family(self.word).ok_or_else(|| self.unexpected("an instruction"))?;
        let opcode = self.advance();
        if opcode.ends_with("tail") {
            self.expect("`call`")?;
        }
        let flags = self.flags();
        let (kind, ty, operands) = match (family, opcode) {
            (Family::Binary(op), _) => self.pair(op.is_float()).map(|(ty, pair)| (Kind::Binary(op), Some(ty), pair))?,
            (Family::Cast, _) => self.cast()?,
            (_, "frem") => self.pair(true).map(|(ty, pair)| (Kind::Other, Some(ty), pair))?,
            (_, "fneg" | "freeze") => self.operand().map(|operand| (Kind::Unary, Some(operand.ty), vec![operand]))?,
            (_, "icmp" | "fcmp") => self.compare(opcode == "fcmp")?,
            (_, "select") => self.operands(3).map(|operands| (Kind::Select, Some(operands[1].ty), operands))?,
            (_, "phi") => self.phi()?,
            (_, "getelementptr") => self.address()?,
            (_, "load" | "store" | "alloca") => self.memory(opcode)?,
            (_, "extractvalue" | "insertvalue") => self.member(opcode == "insertvalue")?,
            (_, "call" | "tail" | "musttail" | "notail") => self.call()?,
            (_, "invoke" | "callbr") => {
                let (_, ty, mut operands) = self.call()?;
                self.unparsed_operands(&mut operands).map(|()| (Kind::Other, ty, operands))?
            }
            (_, "br") => (Kind::Branch, None, self.operands(if self.word == "label" { 1 } else { 3 })?),
            (_, "switch") => self.switch()?,
            (_, "ret") if self.word == "void" && self.peek() != "(" => {
                self.skip().map(|()| (Kind::Return, None, vec![]))?
            }
            (_, "ret") => (Kind::Return, None, self.operands(1)?),
            (_, "unreachable") => (Kind::Unreachable, None, Vec::new()),
            _ => {
                let mut operands = Vec::new();
                self.unparsed_operands(&mut operands).map(|()| (Kind::Other, None, operands))?
            }
        };
        let yields = family == Family::Value || opcode == "catchswitch";
        let ty = ty.or_else(|| (!yields).then(|| self.types.intern(Shape::Void)));
        let (operands, span, attachments) = (operands.into(), self.since(start), self.attachments()?.into());
        Ok(Instruction { result: None, opcode, kind, ty, flags, operands, attachments, start, span })
    }

    /// A constant expression, if it is an address or a cast.
    pub fn expression(&mut self) -> Parsed<Option<Box<Instruction<'a>>>> {
        let (start, opcode) = (self.span.start, self.advance());
        let flags = self.flags();
        if self.eat("inrange") {
            self.skip()?;
        }
        if opcode != "getelementptr" && family(opcode) != Some(Family::Cast) {
            while self.token == Token::Word {
                self.advance();
            }
            return self.skip().map(|()| None);
        }
        self.expect("`(`")?;
        let (kind, ty, operands) = if opcode == "getelementptr" { self.address()? } else { self.cast()? };
        self.expect("`)`")?;
        let (operands, span, attachments) = (operands.into(), self.since(start), Box::default());
        Ok(Some(Box::new(Instruction { result: None, opcode, kind, ty, flags, operands, attachments, start, span })))
    }

    fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        while let Some(flag) = flag(self.word) {
            flags |= flag;
            self.advance();
        }
        flags
    }

    /// Takes a comma that more of the instruction follows, and not its metadata.
    fn more(&mut self) -> bool {
        self.word == "," && !self.peek().starts_with('!') && self.eat(",")
    }

    fn attachments(&mut self) -> Parsed<Vec<Attachment<'a>>> {
        let mut attachments = Vec::new();
        while self.eat(",") {
            let name = &self.take(Token::MetadataName, "the name of metadata")?[1..];
            let start = self.span.start;
            if self.token != Token::MetadataNumber && (self.token == Token::MetadataName || self.word == "!") {
                self.advance();
            }
            self.skip()?;
            attachments.push(Attachment { name, node: Node(start), span: self.since(start) });
        }
        Ok(attachments)
    }

    fn operands(&mut self, count: usize) -> Parsed<Vec<Operand<'a>>> {
        let mut operands = Vec::with_capacity(count);
        operands.push(self.operand()?);
        for _ in 1..count {
            self.expect("`,`")?;
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    /// Two values after one type.
    fn pair(&mut self, of_floats: bool) -> Parsed<(TypeId, Vec<Operand<'a>>)> {
        let (start, first) = (self.span.start, self.operand()?);
        let fits = of_floats == matches!(self.types.lane(first.ty), Shape::Float(..));
        self.require(fits, self.since(start), "the instruction does not work on this type")?;
        self.expect("`,`")?;
        let second = self.value(first.ty)?;
        Ok((first.ty, vec![first, second]))
    }

    fn cast(&mut self) -> Parsed<Parts<'a>> {
        let operand = self.operand()?;
        self.expect("`to`")?;
        Ok((Kind::Cast, Some(self.ty()?), vec![operand]))
    }

    fn compare(&mut self, of_floats: bool) -> Parsed<Parts<'a>> {
        let sign = if self.word.starts_with('s') { Sign::Signed } else { Sign::Unsigned };
        let (domain, codes) = if of_floats { (Domain::Float, 0..16) } else { (Domain::Int(sign), 1..7) };
        let predicate = codes.map(|code| Predicate::new(domain, code)).find(|predicate| predicate.name() == self.word);
        let predicate = predicate.ok_or_else(|| self.unexpected("a predicate"))?;
        self.advance();
        let (compared, operands) = self.pair(of_floats)?;
        let boolean = self.types.intern(Shape::Int(1));
        let ty = match *self.types.shape(compared) {
            Shape::Vector { count, scalable, .. } => {
                self.types.intern(Shape::Vector { count, scalable, element: boolean })
            }
            _ => boolean,
        };
        Ok((Kind::Compare(predicate), Some(ty), operands))
    }

    fn phi(&mut self) -> Parsed<Parts<'a>> {
        let (ty, label, mut operands) = (self.ty()?, self.types.intern(Shape::Other("label")), Vec::new());
        while if operands.is_empty() { self.word == "[" } else { self.more() } {
            self.expect("`[`")?;
            operands.push(self.value(ty)?);
            self.expect("`,`")?;
            operands.push(self.value(label)?);
            self.expect("`]`")?;
        }
        Ok((Kind::Phi, Some(ty), operands))
    }

    fn address(&mut self) -> Parsed<Parts<'a>> {
        let source = self.ty()?;
        self.expect("`,`")?;
        let (mut operands, mut pointee) = (vec![self.operand()?], source);
        while self.more() {
            self.eat("inrange");
            let index = self.operand()?;
            self.require(
                matches!(self.types.lane(index.ty), Shape::Int(_)),
                index.span,
                "an index must be an integer",
            )?;
            if operands.len() > 1 && !matches!(self.types.shape(index.ty), Shape::Vector { .. }) {
                let member = self.types.member(pointee, index.integer());
                self.require(member.is_some(), index.span, "the type has no such member")?;
                pointee = member.unwrap_or(pointee);
            }
            operands.push(index);
        }
        let of_vectors = operands.iter().any(|operand| matches!(self.types.shape(operand.ty), Shape::Vector { .. }));
        let ty = match *self.types.shape(operands[0].ty) {
            Shape::Pointer { space, .. } if !of_vectors => Some(self.types.pointer_to(pointee, space)),
            _ => self.require(of_vectors, operands[0].span, "this must be a pointer").map(|()| None)?,
        };
        Ok((Kind::Address(source), ty, operands))
    }

    fn memory(&mut self, opcode: &str) -> Parsed<Parts<'a>> {
        let mut memory = Memory { atomic: self.eat("atomic"), volatile: self.eat("volatile"), align: None };
        let (ty, mut operands, mut space) = (self.ty()?, Vec::new(), 0);
        if opcode == "store" {
            operands.push(self.value(ty)?);
        }
        if opcode != "alloca" {
            self.expect("`,`")?;
            let pointer = self.operand()?;
            let is_pointer = matches!(self.types.shape(pointer.ty), Shape::Pointer { .. });
            self.require(is_pointer, pointer.span, "this must be a pointer")?;
            operands.push(pointer);
        }
        if memory.atomic {
            if self.eat("syncscope") {
                self.skip()?;
            }
            self.take(Token::Word, "an atomic ordering")?;
        }
        while self.more() {
            match self.word {
                "align" => memory.align = Some(self.alignment()?),
                "addrspace" => space = self.address_space()?,
                _ if opcode == "alloca" => operands.push(self.operand()?),
                _ => return Err(self.unexpected("`align`")),
            }
        }
        Ok(match opcode {
            "load" => (Kind::Load(memory), Some(ty), operands),
            "store" => (Kind::Store(memory), None, operands),
            _ => (Kind::Alloca(ty, memory), Some(self.types.pointer_to(ty, space)), operands),
        })
    }

    fn alignment(&mut self) -> Parsed<u64> {
        self.advance();
        let (span, align) = (self.span, self.integer()?);
        self.require(align.is_power_of_two(), span, "an alignment must be a power of two").map(|()| align)
    }

    /// `insertvalue` or `extractvalue`.
    fn member(&mut self, inserts: bool) -> Parsed<Parts<'a>> {
        let operands = self.operands(1 + usize::from(inserts))?;
        let (mut ty, mut indices) = (operands[0].ty, Vec::new());
        while self.more() {
            let (span, index) = (self.span, self.integer()?);
            let member = self.types.member(ty, Some(index));
            self.require(member.is_some(), span, "the type has no such member")?;
            ty = member.unwrap_or(ty);
            indices.push(index as u32);
        }
        let kind = match indices[..] {
            [index] if inserts => Kind::InsertValue(index),
            [index] => Kind::ExtractValue(index),
            _ => Kind::Other,
        };
        Ok((kind, Some(if inserts { operands[0].ty } else { ty }), operands))
    }

    fn call(&mut self) -> Parsed<Parts<'a>> {
        let (mut attributes, written) = (self.attributes()?, self.ty()?);
        let (ty, variadic) = match *self.types.shape(written) {
            Shape::Function { result, variadic, .. } => (result, variadic),
            _ => (written, false),
        };
        let space = attributes.get("addrspace").and_then(|space| space.parse().ok()).unwrap_or(0);
        let pointer = self.types.intern(Shape::Pointer { pointee: None, space });
        let mut operands = vec![self.value(pointer)?];
        self.expect("`(`")?;
        let argument_attributes = self.list("`)`", |parser| {
            if parser.eat("...") {
                return Ok(None);
            }
            let (ty, mut attributes) = (parser.ty()?, parser.attributes()?);
            // Nearly every argument has this one, which says nothing of interest and would fill much memory.
            attributes.0.retain(|attribute| attribute.key != "noundef");
            attributes.0.shrink_to_fit();
            operands.push(parser.value(ty)?);
            Ok(Some(attributes))
        })?;
        self.function_attributes(&mut attributes)?;
        let has_bundles = self.word == "[";
        if has_bundles {
            self.unparsed_item(&mut operands)?;
        }
        let argument_attributes = argument_attributes.into_iter().flatten().collect();
        Ok((Kind::Call(Box::new(Call { attributes, argument_attributes, variadic, has_bundles })), Some(ty), operands))
    }

    fn switch(&mut self) -> Parsed<Parts<'a>> {
        let mut operands = self.operands(2)?;
        self.expect("`[`")?;
        while !self.eat("]") {
            let case = self.operands(2)?;
            self.require(
                matches!(case[0].term, Term::Integer(_) | Term::Bits(_)),
                case[0].span,
                "a case must be a constant integer",
            )?;
            operands.extend(case);
        }
        Ok((Kind::Switch, None, operands))
    }

    /// Collects the operands in the rest of an instruction, which ends with its line unless a clause follows.
    fn unparsed_operands(&mut self, operands: &mut Vec<Operand<'a>>) -> Parsed<()> {
        loop {
            let goes_on = matches!(self.word, "to" | "unwind" | "cleanup" | "catch" | "filter");
            if self.at_line_start() && !goes_on || self.token == Token::Close || self.word == "," && !self.more() {
                return Ok(());
            }
            self.unparsed_item(operands)?;
        }
    }

    fn unparsed_item(&mut self, operands: &mut Vec<Operand<'a>>) -> Parsed<()> {
        if self.word == "(" || self.word == "[" && self.peek().parse::<u64>().is_err() {
            let close = closer(self.advance());
            while self.token != Token::Close {
                self.nested(|parser| parser.unparsed_item(operands))?;
            }
            self.expect(close)
        } else if self.eat("within") || self.eat("from") {
            let token = self.types.intern(Shape::Other("token"));
            self.value(token).map(|pad| operands.push(pad))
        } else if self.at_type() {
            let ty = self.ty()?;
            if self.at_value() && !self.at_line_start() {
                operands.push(self.value(ty)?);
            }
            Ok(())
        } else {
            self.skip()
        }
    }
}
