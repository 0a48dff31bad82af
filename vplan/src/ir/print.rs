//! The text form of functions, and the mnemonics that plan dumps share with it.
//!
//! ```text
//! function sum(%0: ptr, %1: i64) -> i32 {
//!   jump b1(0, 0)
//! b1(%2: i64, %3: i32):
//!   %6 = ptradd inbounds ptr %0, %2
//!   %7 = load i32 %6
//!   %8 = add nsw i32 %3, %7
//!   ..
//! ```

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use pretty::RcDoc;

use super::*;

/// The width at which lists of values wrap.
const WIDTH: usize = 120;

fn letter(sign: Sign) -> char {
    sign.pick('s', 'u')
}

/// A variant's name and fields in lower case, joined by dots: `Pack(Signed)` is `pack.signed`.
fn spell(out: &mut Formatter, variant: impl fmt::Debug) -> fmt::Result {
    let text = format!("{variant:?}").to_lowercase();
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).format(".").fmt(out)
}

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "%{}", self.0)
    }
}

impl Display for Block {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "b{}", self.0)
    }
}

impl Display for UnaryOp {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Freeze => "freeze",
            Self::FNeg => "fneg",
            Self::FAbs => "fabs",
            Self::Sqrt => "sqrt",
            Self::Floor => "floor",
            Self::Ceil => "ceil",
            Self::RoundToZero => "round-to-zero",
            Self::RoundToEven => "round-to-even",
            Self::CountOnes => "count-ones",
            Self::LeadingZeros => "leading-zeros",
            Self::TrailingZeros => "trailing-zeros",
        })
    }
}

impl Display for BinaryOp {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        spell(out, self)
    }
}

impl Display for CastOp {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Trunc => "trunc",
            Self::Extend(sign) => sign.pick("sext", "zext"),
            Self::FloatResize => "fresize",
            Self::FloatToInt(sign) => sign.pick("fptosi", "fptoui"),
            Self::IntToFloat(sign) => sign.pick("sitofp", "uitofp"),
            Self::PtrToInt => "ptrtoint",
            Self::IntToPtr => "inttoptr",
            Self::MaskResize => "mask-resize",
            Self::Bitcast => "bitcast",
        })
    }
}

impl Display for Compound {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match *self {
            Self::AbsDiff(sign) => write!(out, "abs-diff.{}", letter(sign)),
            Self::AddSat(sign) => write!(out, "add-sat.{}", letter(sign)),
            Self::SubSat(sign) => write!(out, "sub-sat.{}", letter(sign)),
            Self::MulFractions => out.write_str("mul-fractions"),
            Self::AverageUp(sign) => write!(out, "average-up.{}", letter(sign)),
            Self::AverageDown(sign) => write!(out, "average-down.{}", letter(sign)),
            Self::MulHigh(sign) => write!(out, "mul-high.{}", letter(sign)),
            Self::TruncSat(sign) => write!(out, "trunc-sat.{}", letter(sign)),
            Self::Overflows(op, sign) => write!(out, "{op}-overflows.{}", letter(sign)),
            Self::FloatToIntSat(sign) => write!(out, "{}-sat", CastOp::FloatToInt(sign)),
            Self::WideSum(sign) => write!(out, "wide-sum.{}", letter(sign)),
            Self::Dot(first, second) => write!(out, "dot.{}{}", letter(first), letter(second)),
            Self::SumAbsDiff(sign) => write!(out, "sum-abs-diff.{}", letter(sign)),
            Self::Math(math) => {
                write!(out, "{}{}", math.function.name(), if math.is_approximate { ".approx" } else { "" })
            }
            other => spell(out, other),
        }
    }
}

impl Display for AccessKind {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Plain => "",
            Self::Volatile => ".volatile",
            Self::PastExit => ".past-exit",
            Self::Members(_) => ".members",
        })
    }
}

/// The mnemonic. See [`literal`] for the values of constants.
impl Display for Op {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Const(_) | Self::ConstLanes(_) => out.write_str("const"),
            Self::Symbol(symbol) => write!(out, "@{}", symbol.name.escape_debug()),
            Self::StackSlot(bytes) => write!(out, "stack-slot.{bytes}"),
            Self::Unary(op) => op.fmt(out),
            Self::Binary(op) => op.fmt(out),
            Self::Compare(predicate) if predicate.domain == Domain::Float => write!(out, "fcmp.{}", predicate.name()),
            Self::Compare(predicate) => write!(out, "icmp.{}", predicate.name()),
            Self::Cast(op) => op.fmt(out),
            Self::Compound(op) => op.fmt(out),
            Self::Machine(op) => spell(out, op),
            Self::Shading(op) => spell(out, op),
            Self::Load(access) => write!(out, "load{}", access.kind),
            Self::Store(access) => write!(out, "store{}", access.kind),
            Self::Gather(access, scale) => write!(out, "gather{}.x{scale}", access.kind),
            Self::Scatter(access, scale) => write!(out, "scatter{}.x{scale}", access.kind),
            Self::LoadStrided(access) => write!(out, "load-strided{}", access.kind),
            Self::StoreStrided(access) => write!(out, "store-strided{}", access.kind),
            Self::Call(callee) => write!(out, "call @{}", callee.name.escape_debug()),
            Self::VectorLength(lanes) => write!(out, "vector-length<{lanes}>"),
            Self::StepVector => out.write_str("step-vector"),
            Self::BuildVector => out.write_str("build-vector"),
            Self::Shuffle(indices) => write!(out, "shuffle<{}>", indices.iter().format(" ")),
            Self::Deinterleave { factor, member } => write!(out, "deinterleave.{member}.of.{factor}"),
            Self::OrderedSum => out.write_str("ordered-sum"),
            Self::PartialReduce => out.write_str("partial-reduce"),
            Self::FirstLanes => out.write_str("first-lanes"),
            Self::AnyLane => out.write_str("any-lane"),
            Self::FirstLane => out.write_str("first-lane"),
            Self::LastLane => out.write_str("last-lane"),
            Self::CountLanes => out.write_str("count-lanes"),
            other => spell(out, other),
        }
    }
}

/// LLVM's words, each after a space, so that the flags can follow a mnemonic directly.
impl Display for Flags {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        const WORDS: [(Flags, &str); 13] = [
            (Flags::NO_UNSIGNED_WRAP, "nuw"),
            (Flags::NO_SIGNED_WRAP, "nsw"),
            (Flags::EXACT, "exact"),
            (Flags::DISJOINT, "disjoint"),
            (Flags::NON_NEGATIVE, "nneg"),
            (Flags::IN_BOUNDS, "inbounds"),
            (Flags::NO_NANS, "nnan"),
            (Flags::NO_INFINITIES, "ninf"),
            (Flags::NO_SIGNED_ZEROS, "nsz"),
            (Flags::REASSOCIATE, "reassoc"),
            (Flags::CONTRACT, "contract"),
            (Flags::APPROXIMATE, "afn"),
            (Flags::FLUSH, "flush"),
        ];
        WORDS.iter().filter(|(flag, _)| self.contains(*flag)).try_for_each(|(_, word)| write!(out, " {word}"))
    }
}

/// How an operand is written if it [floats](Op::floats).
pub fn literal(op: &Op, ty: Type) -> Option<String> {
    let lane = |&bits: &u64| match ty.element {
        Scalar::Int(1) | Scalar::Mask(_) => (bits != 0).to_string(),
        Scalar::Int(width @ 2..=64) => sign_extend(bits, width.into()).to_string(),
        Scalar::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Scalar::F64 => format!("{:?}", f64::from_bits(bits)),
        _ => format!("{bits:#x}"),
    };
    match op {
        Op::Const(bits) => Some(lane(bits)),
        Op::ConstLanes(lanes) => Some(format!("<{}>", lanes.iter().map(lane).format(" "))),
        _ => op.floats().then(|| op.to_string()),
    }
}

type Doc = RcDoc<'static>;

fn text(content: impl Display) -> Doc {
    RcDoc::as_string(content)
}

fn list(items: impl IntoIterator<Item = Doc>) -> Doc {
    RcDoc::intersperse(items, RcDoc::text(",").append(RcDoc::softline())).nest(6)
}

/// Prints whatever it is given, so that a function that fails to verify can be read.
struct Printer<'a>(&'a Function);

impl Printer<'_> {
    fn operand(&self, value: Value) -> Doc {
        let row = self.0.values.get(value.index());
        row.and_then(|row| literal(&row.op, row.ty)).map_or_else(|| text(value), text)
    }

    fn operands(&self, values: &[Value]) -> Doc {
        list(values.iter().map(|&value| self.operand(value)))
    }

    fn parameters(&self, block: Block) -> Doc {
        let parameter = |&value: &Value| text(format_args!("{value}: {}", self.0[value].ty));
        text("(").append(list(self.0[block].parameters.iter().map(parameter))).append(")")
    }

    fn instruction(&self, value: Value) -> Doc {
        let Instruction { op, ty, operands, mask, length, flags, origin: _ } = &self.0[value];
        let head = match (*ty, operands.last().and_then(|stored| self.0.values.get(stored.index()))) {
            (Type::VOID, Some(stored)) if op.access().is_some() => format!("{op}{flags} {}", stored.ty),
            (Type::VOID, _) => format!("{op}{flags}"),
            _ => format!("{value} = {op}{flags} {ty}"),
        };
        let named = |name, value: &Option<Value>| value.map(|value| text(name).append(self.operand(value)));
        let inputs = operands.iter().map(|&operand| self.operand(operand));
        let inputs = list(inputs.chain(named("mask ", mask)).chain(named("length ", length)));
        text(head).append(if operands.is_empty() { "" } else { " " }).append(inputs)
    }

    fn edge(&self, edge: &Edge) -> Doc {
        let arguments = text("(").append(self.operands(&edge.arguments)).append(")");
        text(edge.target).append((!edge.arguments.is_empty()).then_some(arguments))
    }

    fn terminator(&self, terminator: &Terminator) -> Doc {
        let edges = terminator.edges().iter().map(|edge| self.edge(edge));
        let with_values = |word, values: &[Value]| {
            text(word).append(if values.is_empty() { "" } else { " " }).append(self.operands(values))
        };
        match terminator {
            Terminator::Jump(edge) => text("jump ").append(self.edge(edge)),
            Terminator::Branch(condition, _) => {
                text("branch ").append(list([self.operand(*condition)].into_iter().chain(edges)))
            }
            Terminator::Switch(value, cases, _) => {
                let labels = cases.iter().map(text).chain([text("else")]);
                let arms = labels.zip(edges).map(|(label, edge)| label.append(" => ").append(edge));
                text("switch ").append(list([self.operand(*value)].into_iter().chain(arms)))
            }
            Terminator::Return(values) => with_values("return", values),
            Terminator::Leave(Handover::Resume, values) => with_values("resume", values),
            Terminator::Leave(Handover::Finish, values) => with_values("finish", values),
            Terminator::Trap(trap, ..) => text(format_args!("trap {trap:?}")),
            Terminator::Unreachable => text("unreachable"),
        }
    }

    fn label(&self, block: Block) -> Doc {
        if block != Block::ENTRY {
            let parameters = (!self.0[block].parameters.is_empty()).then(|| self.parameters(block));
            return text(block).append(parameters).append(":");
        }
        let results = (!self.0.results.is_empty()).then(|| text(" -> ").append(list(self.0.results.iter().map(text))));
        text(format_args!("function {}", self.0.name.escape_debug()))
            .append(self.parameters(block))
            .append(results)
            .append(" {")
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        // A document per line, since dropping one long chain of them would recurse as deep as it is long.
        let mut line = |doc: Doc| writeln!(out, "{}", doc.pretty(WIDTH));
        let printer = Printer(self);
        let edges = self.blocks.iter().flat_map(|data| data.terminator.edges());
        let targets: rustc_hash::FxHashSet<Block> = edges.map(|edge| edge.target).chain([Block::ENTRY]).collect();
        for block in self.block_ids().filter(|block| targets.contains(block)) {
            line(printer.label(block))?;
            for &value in &self[block].instructions {
                line(text("  ").append(printer.instruction(value)))?;
            }
            line(text("  ").append(printer.terminator(&self[block].terminator)))?;
        }
        line(text("}"))
    }
}
