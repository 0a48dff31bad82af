//! From LLVM's instructions to the closed IR: whole functions, or one loop as a function of its own.

mod alias;
pub mod attributes;
mod call;
mod control;
mod exits;
mod facts;
mod global;
mod half;
mod hints;
mod instruction;
mod intrinsic;
mod loops;
mod math;
mod pair;
mod passing;
mod whole;
mod wide;
mod words;

pub use exits::OutsideUses;
use itertools::Itertools;
pub use loops::LiftedLoop;
pub use math::MathCall;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::eval::float_bits;
use vplan_core::ir::{Block, Cursor, Emit, Facts, Function, Op, Origin, Source, Type, Value};
pub use words::Held;

use crate::syntax::token::readable;
use crate::syntax::{Definition, Instruction, Kind, Local, Module, Operand, Shape, Span, Term, TypeId};
use crate::{LiftError, Obstacle};

/// How many levels of arithmetic before a loop are lifted with it, so that what its inputs share stays visible.
const INVARIANT_LEVELS: u32 = 5;

/// What an LLVM value is lifted to: one value, the words that hold it, or those of each field of a struct.
type Fields = SmallVec<[Value; 2]>;

type Lifted<T> = Result<T, Obstacle>;

/// What a parameter of a lifted loop stands for, or the two that hold a wide integer.
pub enum LiveIn<'m> {
    Operand(&'m Operand<'m>),
    /// The first value of this phi of the header, which depends on the edge that enters.
    Start(&'m Instruction<'m>),
}

/// A function of the module, with the shape of its control flow.
#[derive(Clone, Copy)]
pub(crate) struct Context<'m> {
    pub module: &'m Module<'m>,
    pub definition: &'m Definition<'m>,
    pub cfg: &'m Cfg,
    /// Math calls are replaced even where the source does not permit it.
    pub inlines_math: bool,
}

impl Context<'_> {
    fn name(self, local: Local) -> String {
        readable(self.definition.local(local).name.trim_matches('"'))
    }

    fn block_source(self, block: Block) -> Source {
        Source { name: Some(self.name(self.definition.blocks[block.index()].label)), ..Source::default() }
    }

    pub fn error(self, instruction: &Instruction, obstacle: Obstacle) -> LiftError {
        let words: Vec<_> =
            self.module.text[instruction.start as usize..instruction.span.end as usize].split_whitespace().collect();
        LiftError { line: self.module.line(instruction.start), instruction: words.join(" "), obstacle }
    }
}

struct Lifter<'m> {
    context: Context<'m>,
    function: Function,
    /// The header of the loop that is lifted; none for a whole function.
    header: Option<Block>,
    /// Where instructions go, and where they are said to come from.
    block: Block,
    origin: Origin,
    values: FxHashMap<Local, Fields>,
    globals: FxHashMap<&'m str, Value>,
    /// For a loop, what each parameter stands for.
    live_ins: Vec<LiveIn<'m>>,
    debug_nodes: FxHashMap<u32, Span>,
    /// How many instructions before the loop are being lifted for one operand.
    level: u32,
    classes: alias::Classes,
    objects: facts::Objects<'m>,
}

impl<'m> Lifter<'m> {
    fn new(context: Context<'m>, header: Option<Block>) -> Lifted<Self> {
        let Context { module, definition, .. } = context;
        let pointer_bits = module.layout.pointer_bits();
        if module.layout.big_endian {
            return Err(Obstacle::Feature("a big-endian target"));
        } else if module.layout.has_fat_pointers || !matches!(pointer_bits, 32 | 64) {
            return Err(Obstacle::Feature("a pointer that is not a plain 32 or 64 bits"));
        }
        let mut function = Function::new(readable(definition.signature.name), pointer_bits as u8);
        function.rules = context.rules();
        Ok(Self {
            context,
            function,
            header,
            block: Block::ENTRY,
            origin: Origin::NONE,
            values: FxHashMap::default(),
            globals: FxHashMap::default(),
            live_ins: Vec::new(),
            debug_nodes: FxHashMap::default(),
            level: 0,
            classes: alias::Classes::default(),
            objects: facts::Objects::default(),
        })
    }

    fn cursor(&mut self) -> Cursor<'_> {
        Cursor { function: &mut self.function, block: self.block, origin: self.origin }
    }

    fn ty(&self, ty: TypeId) -> Lifted<Type> {
        let types = &self.context.module.types;
        match *types.shape(ty) {
            Shape::Int(bits @ ..=64) => Ok(Type::int(bits)),
            Shape::Float("float", _) => Ok(Type::F32),
            Shape::Float("double", _) => Ok(Type::F64),
            Shape::Pointer { space: 0, .. } => Ok(Type::PTR),
            _ => Err(Obstacle::Type(types.spell(ty))),
        }
    }

    /// The types of the fields of `ty`, none of which may be held in words.
    fn field_types(&self, ty: TypeId) -> Lifted<Vec<Type>> {
        self.members(ty).into_iter().map(|member| self.ty(member)).collect()
    }

    fn values<const COUNT: usize>(&mut self, operands: &'m [Operand<'m>]) -> Lifted<[Value; COUNT]> {
        let values =
            operands.iter().take(COUNT).map(|operand| self.value(operand)).collect::<Lifted<SmallVec<[_; 4]>>>()?;
        values[..].try_into().map_err(|_| Obstacle::Feature("a call with too few arguments"))
    }

    fn value(&mut self, operand: &'m Operand<'m>) -> Lifted<Value> {
        let ty = self.ty(operand.ty)?;
        Ok(match &operand.term {
            Term::Local(local) => match self.values.get(local) {
                Some(fields) => fields[0],
                None => self.live_in(*local, operand, ty),
            },
            Term::Global(name) => self.global(name, operand)?,
            Term::Integer(bits) => self.cursor().constant(ty, *bits),
            Term::Float(value) if ty == Type::F32 && value.is_nan() => {
                // A conversion would quieten the NaN.
                let bits = value.to_bits();
                self.cursor().constant(ty, bits >> 63 << 31 | 0x7f80_0000 | bits >> 29 & 0x7f_ffff)
            }
            Term::Float(value) => self.cursor().constant(ty, float_bits(*value, ty.element)),
            Term::Zero => self.cursor().constant(ty, 0),
            Term::Poison => self.function.floating(Op::Poison, ty),
            Term::Expression(expression) => self.in_entry(|lifter| lifter.scalar(expression))?,
            Term::Other if self.header.is_some() => self.parameter(operand, ty, Facts::default()),
            Term::Bits(_) | Term::Bytes(_) | Term::Aggregate(_) | Term::Other => {
                return Err(Obstacle::Feature("this kind of constant"));
            }
        })
    }

    /// A scalar or a struct.
    fn fields(&mut self, operand: &'m Operand<'m>) -> Lifted<Fields> {
        let (types, members) = (self.word_types(operand.ty)?, self.members(operand.ty));
        let known = operand.local().and_then(|local| self.values.get(&local));
        match &operand.term {
            _ if members.len() == 1 => self.words(operand),
            Term::Aggregate(fields)
                if fields.iter().map(|field| self.held(field.ty)).eq(members.iter().map(|&ty| self.held(ty))) =>
            {
                fields.iter().map(|field| self.words(field)).flatten_ok().collect()
            }
            Term::Zero | Term::Poison => Ok(types.iter().map(|&ty| self.cursor().constant(ty, 0)).collect()),
            _ => known.cloned().ok_or_else(|| Obstacle::Type(self.context.module.types.spell(operand.ty))),
        }
    }

    /// A value from before the loop: what computes it, if that is cheap and has no effects, or else a parameter.
    fn live_in(&mut self, local: Local, operand: &'m Operand<'m>, ty: Type) -> Value {
        let value = self.repeated(operand, Self::scalar).unwrap_or_else(|| {
            let facts = self.objects.facts(self.context, operand);
            self.parameter(operand, ty, facts)
        });
        self.values.insert(local, [value].into_iter().collect());
        value
    }

    /// What `lift` makes of the instruction that defines `operand`, if that can be repeated before the loop.
    fn repeated<T>(
        &mut self,
        operand: &'m Operand<'m>,
        lift: fn(&mut Self, &'m Instruction<'m>) -> Lifted<T>,
    ) -> Option<T> {
        let producer = self.context.definition.producer(operand);
        let (_, instruction) = producer.filter(|&(block, instruction)| self.can_repeat(block, instruction))?;
        self.level += 1;
        let repeated = self.in_entry(|lifter| {
            lifter.origin = lifter.source(instruction);
            lift(lifter, instruction)
        });
        self.level -= 1;
        repeated.ok()
    }

    fn can_repeat(&self, block: Block, instruction: &Instruction) -> bool {
        let is_cheap = match instruction.kind {
            Kind::Binary(op) => !op.divides() && !op.is_float(),
            Kind::Address(_) => true,
            Kind::Cast => matches!(instruction.opcode, "zext" | "sext" | "trunc" | "bitcast" | "ptrtoint"),
            _ => intrinsic::is_integer_extreme(instruction),
        };
        // Looking into an earlier loop would use values that do not leave it.
        is_cheap && self.level < INVARIANT_LEVELS && !self.is_in_other_loop(block)
    }

    /// Whether `block`, which comes before the lifted loop, is in another, which could be vectorized.
    fn is_in_other_loop(&self, block: Block) -> bool {
        let is_other = |id| !self.header.is_some_and(|header| self.context.holds(id, header));
        self.context.cfg.innermost_loop(block).is_some_and(is_other)
    }

    fn parameter(&mut self, operand: &'m Operand<'m>, ty: Type, facts: Facts) -> Value {
        let value = self.function.add_parameter(ty, facts);
        let name = self.context.module.slice(operand.span).trim_start_matches(['%', '@']).trim_matches('"');
        self.function[value].origin =
            self.function.add_source(Source { name: Some(readable(name)), ..Source::default() });
        self.live_ins.push(LiveIn::Operand(operand));
        value
    }

    fn in_entry<T>(&mut self, lift: impl FnOnce(&mut Self) -> T) -> T {
        let (block, origin) = (std::mem::replace(&mut self.block, Block::ENTRY), self.origin);
        let result = lift(self);
        (self.block, self.origin) = (block, origin);
        result
    }

    fn source(&mut self, instruction: &Instruction) -> Origin {
        let name = instruction.result.map(|local| self.context.name(local));
        let origin = self.function.add_source(Source { name, location: self.context.location(instruction), tag: None });
        self.debug_nodes.extend(instruction.attachment("dbg").map(|node| (origin.0, node.span)));
        origin
    }
}
