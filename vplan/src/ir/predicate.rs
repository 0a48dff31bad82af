//! Comparisons.

use super::Sign;

/// A comparison, as the set of outcomes for which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    /// How the operands are read. Integer equality is always unsigned.
    pub domain: Domain,
    /// The outcomes that give true.
    pub outcomes: Outcomes,
}

/// What a [`Predicate`] compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    /// Integers or pointers.
    Int(Sign),
    /// Floats.
    Float,
}

bitflags::bitflags! {
    /// How two values can relate. The bits are those of LLVM's `fcmp` codes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Outcomes: u8 {
        /// They are equal.
        const EQUAL = 1;
        /// The first is greater.
        const GREATER = 2;
        /// The first is less.
        const LESS = 4;
        /// One is a NaN.
        const UNORDERED = 8;
    }
}

#[expect(missing_docs, reason = "the names are LLVM's")]
impl Predicate {
    pub const EQ: Self = Self::new(Domain::Int(Sign::Unsigned), 1);
    pub const NE: Self = Self::new(Domain::Int(Sign::Unsigned), 6);
    pub const UGT: Self = Self::new(Domain::Int(Sign::Unsigned), 2);
    pub const UGE: Self = Self::new(Domain::Int(Sign::Unsigned), 3);
    pub const ULT: Self = Self::new(Domain::Int(Sign::Unsigned), 4);
    pub const ULE: Self = Self::new(Domain::Int(Sign::Unsigned), 5);
    pub const SGT: Self = Self::new(Domain::Int(Sign::Signed), 2);
    pub const SGE: Self = Self::new(Domain::Int(Sign::Signed), 3);
    pub const SLT: Self = Self::new(Domain::Int(Sign::Signed), 4);
    pub const SLE: Self = Self::new(Domain::Int(Sign::Signed), 5);
    pub const OEQ: Self = Self::new(Domain::Float, 1);
    pub const OGT: Self = Self::new(Domain::Float, 2);
    pub const OGE: Self = Self::new(Domain::Float, 3);
    pub const OLT: Self = Self::new(Domain::Float, 4);
    pub const OLE: Self = Self::new(Domain::Float, 5);
    pub const ONE: Self = Self::new(Domain::Float, 6);
    pub const ORD: Self = Self::new(Domain::Float, 7);
    pub const UNO: Self = Self::new(Domain::Float, 8);
    pub const UEQ: Self = Self::new(Domain::Float, 9);
}

impl Predicate {
    /// The predicate with the [`Outcomes`] that `code` spells.
    pub const fn new(domain: Domain, code: u8) -> Self {
        Self { domain, outcomes: Outcomes::from_bits_truncate(code) }
    }

    /// Holds exactly where this one does not.
    pub fn inverse(self) -> Self {
        Self::new(self.domain, self.outcomes.bits() ^ if self.domain == Domain::Float { 15 } else { 7 })
    }

    /// Holds for `(y, x)` where this one holds for `(x, y)`.
    pub fn swapped(self) -> Self {
        let code = self.outcomes.bits();
        Self::new(self.domain, code & 9 | (code & 2) << 1 | (code & 4) >> 1)
    }

    /// Whether it holds for all of `outcomes`.
    pub fn accepts(self, outcomes: Outcomes) -> bool {
        self.outcomes.contains(outcomes)
    }

    /// Whether it tells less from greater.
    pub fn orders(self) -> bool {
        self.accepts(Outcomes::LESS) != self.accepts(Outcomes::GREATER)
    }

    /// LLVM's name for it, such as `slt` or `oeq`.
    pub fn name(self) -> &'static str {
        let names: &[&str] = match self.domain {
            Domain::Int(Sign::Signed) => &["false", "eq", "sgt", "sge", "slt", "sle", "ne", "true"],
            Domain::Int(Sign::Unsigned) => &["false", "eq", "ugt", "uge", "ult", "ule", "ne", "true"],
            Domain::Float => &[
                "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule",
                "une", "true",
            ],
        };
        names[usize::from(self.outcomes.bits())]
    }
}
