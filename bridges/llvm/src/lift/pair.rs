//! Arithmetic on integers of 65 to 128 bits, each held in two words.

use vplan_core::ir::BinaryOp::{self, *};
use vplan_core::ir::Sign::{Signed, Unsigned};
use vplan_core::ir::{Compound, Cursor, Domain, Emit, Op, Predicate, Sign, Type, UnaryOp, Value, low_bits};

/// The low word and the high one, which is zero above the integer's width.
pub type Pair = [Value; 2];

/// Adds operations on pairs of one width.
pub struct Pairs<'f> {
    pub cursor: Cursor<'f>,
    pub bits: u32,
}

impl Pairs<'_> {
    pub fn constant(&mut self, value: u128) -> Pair {
        let words = [value as u64, (value >> 64) as u64].map(|word| self.cursor.constant(Type::I64, word));
        self.cut(words)
    }

    /// The low bits of 128.
    pub fn cut(&mut self, [low, high]: Pair) -> Pair {
        [low, self.cursor.binary_constant(And, high, low_bits(self.bits - 64))]
    }

    /// `x` in all 128 bits.
    pub fn fill(&mut self, sign: Sign, [low, high]: Pair) -> Pair {
        let spare = sign.pick(128 - self.bits, 0).into();
        let raised = self.cursor.binary_constant(Shl, high, spare);
        [low, self.cursor.binary_constant(AShr, raised, spare)]
    }

    /// An integer of up to 64 bits.
    pub fn extend(&mut self, sign: Sign, x: Value) -> Pair {
        let low = self.cursor.resize(sign, x, 64);
        let high = self.fill_word(sign, low);
        self.cut([low, high])
    }

    /// The word that lies above `word` when that is extended.
    fn fill_word(&mut self, sign: Sign, word: Value) -> Value {
        match sign {
            Signed => self.cursor.binary_constant(AShr, word, 63),
            Unsigned => self.cursor.constant(Type::I64, 0),
        }
    }

    /// Whether `x`, of 128 bits, is plainly its low word extended with `sign`.
    pub fn is_extended(&self, sign: Sign, [low, high]: Pair) -> bool {
        let constant = |value| self.cursor.as_signed(value);
        match sign {
            Unsigned => constant(high) == Some(0),
            Signed if let Some(low) = constant(low) => constant(high) == Some(low >> 63),
            Signed => self.cursor.as_binary(high, AShr).is_some_and(|(x, by)| x == low && constant(by) == Some(63)),
        }
    }

    /// `x op y`, unless that divides by more than a word.
    pub fn binary(&mut self, op: BinaryOp, x: Pair, y: Pair) -> Option<Pair> {
        let whole = match op {
            And | Or | Xor => return Some([0, 1].map(|word| self.cursor.binary(op, x[word], y[word]))),
            Add | Sub => self.sum(op, x, y),
            Mul => self.product(x, y),
            Shl | LShr | AShr => self.shift(op, x, y[0]),
            UDiv | URem if self.is_extended(Unsigned, x) && self.is_extended(Unsigned, y) => {
                [self.cursor.binary(op, x[0], y[0]), x[1]]
            }
            SMin => self.extreme(Predicate::SLT, x, y),
            SMax => self.extreme(Predicate::SGT, x, y),
            UMin => self.extreme(Predicate::ULT, x, y),
            UMax => self.extreme(Predicate::UGT, x, y),
            _ => return None,
        };
        Some(self.cut(whole))
    }

    fn sum(&mut self, op: BinaryOp, x: Pair, y: Pair) -> Pair {
        let low = self.cursor.binary(op, x[0], y[0]);
        let carries = self.cursor.emit(Op::Compound(Compound::Overflows(op, Unsigned)), Type::BOOL, &[x[0], y[0]]);
        let (carry, high) = (self.cursor.resize(Unsigned, carries, 64), self.cursor.binary(op, x[1], y[1]));
        [low, self.cursor.binary(op, high, carry)]
    }

    fn product(&mut self, x: Pair, y: Pair) -> Pair {
        let low = self.cursor.binary(Mul, x[0], y[0]);
        if self.is_extended(Signed, x) && self.is_extended(Signed, y) {
            return [low, self.cursor.compound(Compound::MulHigh(Signed), &[x[0], y[0]])];
        }
        let carried = self.cursor.compound(Compound::MulHigh(Unsigned), &[x[0], y[0]]);
        let high = [(x[0], y[1]), (x[1], y[0])].into_iter().fold(carried, |high, (left, right)| {
            let cross = self.cursor.binary(Mul, left, right);
            self.cursor.binary(Add, high, cross)
        });
        [low, high]
    }

    fn shift(&mut self, op: BinaryOp, x: Pair, amount: Value) -> Pair {
        let sign = if op == AShr { Signed } else { Unsigned };
        let [low, high] = self.fill(sign, x);
        let (within, words) =
            (self.cursor.binary_constant(And, amount, 63), self.cursor.binary_constant(And, amount, 64));
        let by_word = self.cursor.compare_constant(Predicate::NE, words, 0);
        let funnel = if op == Shl { Compound::FunnelLeft } else { Compound::FunnelRight };
        let straddling = funnel.expand(&mut self.cursor, Type::I64, &[high, low, within]);
        let (outer, fill) =
            (self.cursor.binary(op, if op == Shl { low } else { high }, within), self.fill_word(sign, high));
        match op {
            Shl => self.select(by_word, [fill, outer], [outer, straddling]),
            _ => self.select(by_word, [outer, fill], [straddling, outer]),
        }
    }

    fn extreme(&mut self, predicate: Predicate, x: Pair, y: Pair) -> Pair {
        let first_wins = self.compare(predicate, x, y);
        self.select(first_wins, x, y)
    }

    pub fn select(&mut self, condition: Value, then: Pair, otherwise: Pair) -> Pair {
        [0, 1].map(|word| self.cursor.select(condition, then[word], otherwise[word]))
    }

    pub fn compare(&mut self, predicate: Predicate, x: Pair, y: Pair) -> Value {
        let sign = if predicate.domain == Domain::Int(Signed) { Signed } else { Unsigned };
        let ([x_low, x_high], [y_low, y_high]) = (self.fill(sign, x), self.fill(sign, y));
        let by_low = self.cursor.compare(Predicate { domain: Domain::Int(Unsigned), ..predicate }, x_low, y_low);
        let (by_high, tied) =
            (self.cursor.compare(predicate, x_high, y_high), self.cursor.compare(Predicate::EQ, x_high, y_high));
        self.cursor.select(tied, by_low, by_high)
    }

    fn is_negative(&mut self, x: Pair) -> Value {
        let high = self.fill(Signed, x)[1];
        self.cursor.compare_constant(Predicate::SLT, high, 0)
    }

    fn negate_if(&mut self, condition: Value, x: Pair) -> Pair {
        let zero = self.constant(0);
        let negated = self.sum(Sub, zero, x);
        let negated = self.cut(negated);
        self.select(condition, negated, x)
    }

    pub fn unary(&mut self, op: UnaryOp, [low, high]: Pair) -> Option<Pair> {
        let spare = u64::from(128 - self.bits);
        let count = match op {
            UnaryOp::Freeze => {
                let frozen = [low, high].map(|word| self.cursor.unary(op, word));
                return Some(self.cut(frozen));
            }
            UnaryOp::CountOnes => {
                let [first, second] = [low, high].map(|word| self.cursor.unary(op, word));
                self.cursor.binary(Add, first, second)
            }
            UnaryOp::LeadingZeros => {
                let zeros = self.count_zeros(op, high, low);
                self.cursor.binary_constant(Sub, zeros, spare)
            }
            UnaryOp::TrailingZeros => {
                let zeros = self.count_zeros(op, low, high);
                self.cursor.binary_constant(UMin, zeros, self.bits.into())
            }
            _ => return None,
        };
        Some(self.extend(Unsigned, count))
    }

    fn count_zeros(&mut self, op: UnaryOp, first: Value, second: Value) -> Value {
        let [in_first, in_second] = [first, second].map(|word| self.cursor.unary(op, word));
        let (is_empty, both) =
            (self.cursor.compare_constant(Predicate::EQ, first, 0), self.cursor.binary_constant(Add, in_second, 64));
        self.cursor.select(is_empty, both, in_first)
    }

    pub fn compound(&mut self, op: Compound, operands: &[Pair]) -> Option<Pair> {
        Some(match (op, operands) {
            (Compound::Abs, &[x]) => {
                let is_negative = self.is_negative(x);
                self.negate_if(is_negative, x)
            }
            (Compound::ByteSwap | Compound::BitReverse, &[[low, high]]) => {
                let reversed = [high, low].map(|word| self.cursor.compound(op, &[word]));
                let spare = self.cursor.constant(Type::I64, (128 - self.bits).into());
                self.shift(LShr, reversed, spare)
            }
            (Compound::AddSat(sign), &[x, y]) => self.saturating(Add, sign, x, y)?,
            (Compound::SubSat(sign), &[x, y]) => self.saturating(Sub, sign, x, y)?,
            (Compound::FunnelLeft, &[high, low, amount]) if self.bits == 128 => {
                self.funnel([Shl, LShr], high, low, amount)
            }
            (Compound::FunnelRight, &[high, low, amount]) if self.bits == 128 => {
                self.funnel([LShr, Shl], low, high, amount)
            }
            _ => return None,
        })
    }

    fn saturating(&mut self, op: BinaryOp, sign: Sign, x: Pair, y: Pair) -> Option<Pair> {
        let (wrapped, overflows) = (self.binary(op, x, y)?, self.overflows(op, sign, x, y)?);
        let bound = match sign {
            Unsigned => self.constant(if op == Add { u128::MAX } else { 0 }),
            Signed => {
                let (least, is_negative) = (1 << (self.bits - 1), self.is_negative(x));
                let [least, greatest] = [least, least - 1].map(|bound| self.constant(bound));
                self.select(is_negative, least, greatest)
            }
        };
        Some(self.select(overflows, bound, wrapped))
    }

    /// A shift reads seven bits of its amount, so one step and the inverse amount make up the rest of the width.
    fn funnel(&mut self, [shift, opposite]: [BinaryOp; 2], kept: Pair, filler: Pair, [amount, _]: Pair) -> Pair {
        let (one, rest) = (self.cursor.constant(Type::I64, 1), self.cursor.not(amount));
        let (shifted, stepped) = (self.shift(shift, kept, amount), self.shift(opposite, filler, one));
        let fill = self.shift(opposite, stepped, rest);
        [0, 1].map(|word| self.cursor.binary(Or, shifted[word], fill[word]))
    }

    pub fn overflows(&mut self, op: BinaryOp, sign: Sign, x: Pair, y: Pair) -> Option<Value> {
        let wrapped = self.binary(op, x, y)?;
        Some(match (op, sign) {
            (Add, Unsigned) => self.compare(Predicate::ULT, wrapped, x),
            (Sub, Unsigned) => self.compare(Predicate::ULT, x, y),
            (Add | Sub, Signed) => {
                let moves_down = if op == Add { Predicate::SLT } else { Predicate::SGT };
                let (moved, should_move) = (self.compare(moves_down, wrapped, x), self.is_negative(y));
                self.cursor.binary(Xor, moved, should_move)
            }
            (Mul, Unsigned) => {
                let greatest = self.constant(u128::MAX);
                self.product_exceeds(x, y, greatest)
            }
            (Mul, Signed) => {
                let negative = [x, y].map(|factor| self.is_negative(factor));
                let (x, y) = (self.negate_if(negative[0], x), self.negate_if(negative[1], y));
                let (least, is_negative) = (1 << (self.bits - 1), self.cursor.binary(Xor, negative[0], negative[1]));
                let [below, above] = [least, least - 1].map(|magnitude| self.constant(magnitude));
                let bound = self.select(is_negative, below, above);
                self.product_exceeds(x, y, bound)
            }
            _ => return None,
        })
    }

    /// Whether the exact product of `x` and `y`, both unsigned, is above `bound`.
    fn product_exceeds(&mut self, x: Pair, y: Pair, bound: Pair) -> Value {
        let cursor = &mut self.cursor;
        let overflows = |cursor: &mut Cursor, op, left, right| {
            cursor.emit(Op::Compound(Compound::Overflows(op, Unsigned)), Type::BOOL, &[left, right])
        };
        let lesser_high = cursor.binary(UMin, x[1], y[1]);
        let both_wide = cursor.compare_constant(Predicate::NE, lesser_high, 0);
        // Otherwise one of the two cross products is zero.
        let x_is_wide = cursor.compare_constant(Predicate::NE, x[1], 0);
        let (upper, lower) = (cursor.binary(Or, x[1], y[1]), cursor.select(x_is_wide, y[0], x[0]));
        let (cross, carried) =
            (cursor.binary(Mul, upper, lower), cursor.compound(Compound::MulHigh(Unsigned), &[x[0], y[0]]));
        let spills = [overflows(cursor, Mul, upper, lower), overflows(cursor, Add, cross, carried)];
        let product = [cursor.binary(Mul, x[0], y[0]), cursor.binary(Add, cross, carried)];
        let is_above = self.compare(Predicate::UGT, product, bound);
        [both_wide, spills[0], spills[1]].into_iter().fold(is_above, |any, cause| self.cursor.binary(Or, any, cause))
    }
}
