//! The operations that work by lane, as LLVM spells them on any target.

use vplan_core::ir::{BinaryOp, CastOp, Compound, Domain, Emit, Flags, MachineOp, Op, Predicate, Sign, Type, UnaryOp};

use super::{Printed, Printer};

/// The name of the instruction or intrinsic.
pub fn binary_name(op: BinaryOp) -> String {
    format!("{op:?}").to_lowercase()
}

/// The intrinsic that takes a compound's operands and is overloaded on its type.
fn compound_name(op: Compound) -> Option<&'static str> {
    use Compound::*;
    Some(match op {
        AddSat(sign) => sign.pick("sadd.sat", "uadd.sat"),
        SubSat(sign) => sign.pick("ssub.sat", "usub.sat"),
        FunnelLeft => "fshl",
        FunnelRight => "fshr",
        BitReverse => "bitreverse",
        CopySign => "copysign",
        MinNum => "minnum",
        MaxNum => "maxnum",
        RoundAway => "round",
        MulAdd => "fmuladd",
        _ => return None,
    })
}

impl Printer<'_, '_> {
    /// Prints an operation that has no mask and no length.
    pub(super) fn operation(&mut self, op: &Op, ty: Type, operands: &[Printed], flags: Flags) -> Printed {
        match (op, operands) {
            (Op::Poison, []) => self.define(ty, format_args!("freeze {} poison", self.dialect.ty(ty))),
            (Op::Symbol(symbol), []) => self.table(symbol).unwrap_or_else(|| self.give_up(op, ty)),
            (Op::StackSlot(bytes), []) if self.whole_for.is_some() => {
                self.define(ty, format_args!("alloca [{bytes} x i8], align 64"))
            }
            (Op::StackSlot(_), []) => {
                let scratch = super::scratch_name(self.prefix);
                self.define(ty, format_args!("bitcast {} {scratch} to {0}", self.dialect.ty(ty)))
            }
            // Back ends see that the sign bit alone decides, and test nothing.
            (Op::Machine(MachineOp::AsMask), &[x]) => self.compare_constant(Predicate::SLT, x, 0),
            (Op::Unary(op), &[x]) => self.unary_operation(*op, ty, x),
            (Op::Binary(op), &[x, y]) => self.binary_operation(*op, ty, x, y, flags),
            (Op::Compare(predicate), &[x, y]) => self.comparison(*predicate, ty, x, y),
            (Op::Select, _) => self.define(ty, format_args!("select {}", self.list(operands))),
            (Op::Cast(op), &[x]) => self.conversion(*op, ty, x),
            (Op::Fma, _) => self.intrinsic("fma", &[ty], ty, operands),
            (Op::PtrAdd, _) => self.define(ty, format_args!("getelementptr i8, {}", self.list(operands))),
            (Op::Compound(op), _) => self.compound_operation(*op, ty, operands),
            _ if op.access().is_some() => self.access(op, ty, operands, None, None),
            _ => op.expand(self, ty, operands).unwrap_or_else(|| self.lane_operation(op, ty, operands)),
        }
    }

    fn unary_operation(&mut self, op: UnaryOp, ty: Type, x: Printed) -> Printed {
        let name = match op {
            UnaryOp::Freeze => return self.freeze(x),
            UnaryOp::FNeg => return self.define(ty, format_args!("fneg {}", self.typed(x))),
            UnaryOp::FAbs => "fabs",
            UnaryOp::Sqrt => "sqrt",
            UnaryOp::Floor => "floor",
            UnaryOp::Ceil => "ceil",
            UnaryOp::RoundToZero => "trunc",
            UnaryOp::RoundToEven => "nearbyint",
            UnaryOp::CountOnes => "ctpop",
            UnaryOp::LeadingZeros => return self.without_poison("ctlz", x),
            UnaryOp::TrailingZeros => return self.without_poison("cttz", x),
        };
        self.intrinsic(name, &[ty], ty, &[x])
    }

    /// Calls an intrinsic whose last argument says whether one input gives poison.
    fn without_poison(&mut self, name: &str, x: Printed) -> Printed {
        let (ty, no) = (self.type_of(x), self.constant(Type::BOOL, 0));
        self.intrinsic(name, &[ty], ty, &[x, no])
    }

    fn binary_operation(&mut self, op: BinaryOp, ty: Type, x: Printed, y: Printed, flags: Flags) -> Printed {
        use BinaryOp::*;
        let name = binary_name(op);
        match op {
            SMin | SMax | UMin | UMax => self.intrinsic(&name, &[ty], ty, &[x, y]),
            FLesser | FGreater => {
                let first_wins = self.compare(if op == FLesser { Predicate::OLT } else { Predicate::OGT }, x, y);
                self.select(first_wins, x, y)
            }
            _ => {
                let permission = if op.is_float() && flags.contains(Flags::CONTRACT) { " contract" } else { "" };
                let result = self.define(ty, format_args!("{name}{permission} {}, {}", self.typed(x), self.bare(y)));
                let in_range = self.as_constant(y).is_some_and(|amount| amount < ty.bits().into());
                if matches!(op, Shl | LShr | AShr) && !in_range { self.freeze(result) } else { result }
            }
        }
    }

    fn comparison(&mut self, predicate: Predicate, ty: Type, x: Printed, y: Printed) -> Printed {
        let opcode = if predicate.domain == Domain::Float { "fcmp" } else { "icmp" };
        match predicate.name() {
            name @ ("true" | "false") => self.constant(ty, (name == "true").into()),
            name => self.define(ty, format_args!("{opcode} {name} {}, {}", self.typed(x), self.bare(y))),
        }
    }

    fn conversion(&mut self, op: CastOp, ty: Type, x: Printed) -> Printed {
        let (from, to) = (self.type_of(x), self.dialect.ty(ty));
        if self.dialect.ty(from) == to {
            return self.known(self.bare(x), ty);
        }
        let opcode = match op {
            CastOp::Trunc => "trunc",
            CastOp::Extend(sign) => sign.pick("sext", "zext"),
            CastOp::FloatResize if from.bits() < ty.bits() => "fpext",
            CastOp::FloatResize => "fptrunc",
            CastOp::FloatToInt(sign) => sign.pick("fptosi", "fptoui"),
            CastOp::IntToFloat(sign) => sign.pick("sitofp", "uitofp"),
            CastOp::PtrToInt => "ptrtoint",
            CastOp::IntToPtr => "inttoptr",
            // LLVM casts no pointer to other bits, so those go through an index.
            CastOp::Bitcast if from.is_pointer() => {
                let address = self.conversion(CastOp::PtrToInt, self.index_type().with_lanes(from.lanes), x);
                return self.conversion(op, ty, address);
            }
            CastOp::Bitcast if ty.is_pointer() => {
                let address = self.conversion(op, self.index_type().with_lanes(ty.lanes), x);
                return self.conversion(CastOp::IntToPtr, ty, address);
            }
            CastOp::Bitcast | CastOp::MaskResize => "bitcast",
        };
        let result = self.define(ty, format_args!("{opcode} {} to {to}", self.typed(x)));
        if matches!(op, CastOp::FloatToInt(_)) { self.freeze(result) } else { result }
    }

    fn compound_operation(&mut self, op: Compound, ty: Type, operands: &[Printed]) -> Printed {
        let from = self.type_of(operands[0]);
        match (op, compound_name(op)) {
            (_, Some(name)) => self.intrinsic(name, &[ty], ty, operands),
            (Compound::Half(op), _) => self.half_operation(op, ty, operands),
            (Compound::Abs, _) => self.without_poison("abs", operands[0]),
            (Compound::ByteSwap, _) if ty.bits().is_multiple_of(16) => self.intrinsic("bswap", &[ty], ty, operands),
            (Compound::Minimum, _) if ty.is_vector() => self.intrinsic("minimum", &[ty], ty, operands),
            (Compound::Maximum, _) if ty.is_vector() => self.intrinsic("maximum", &[ty], ty, operands),
            (Compound::FloatToIntSat(sign), _) => {
                self.intrinsic(sign.pick("fptosi.sat", "fptoui.sat"), &[ty, from], ty, operands)
            }
            (Compound::Overflows(op, sign), _) if !ty.is_vector() => self.overflows(op, sign, operands),
            _ => op.expand(self, ty, operands),
        }
    }

    fn overflows(&mut self, op: BinaryOp, sign: Sign, operands: &[Printed]) -> Printed {
        let ty = self.dialect.ty(self.type_of(operands[0]));
        let (name, pair) =
            (format!("{}{}.with.overflow.{ty}", sign.pick("s", "u"), binary_name(op)), format!("{{ {ty}, i1 }}"));
        let results = self.call_text(&name, "", &pair, &[self.argument(operands[0]), self.argument(operands[1])]);
        self.define(Type::BOOL, format_args!("extractvalue {pair} {results}, 1"))
    }
}
