//! Finds bit `i % w` of word `i / w` of an array, so that a stage can read such bits as a mask and write them from one.

mod read;
mod write;

use crate::analysis::{Assumption, Guard};
use crate::ir::BinaryOp::{AShr, And, LShr, Mul, Shl};
use crate::ir::{CastOp, Emit, Op, Predicate, low_bits};
use crate::lanes::evolution::Evolution;
use crate::lanes::site::Footprint;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, RecipeId};

pub(crate) fn find_bitmaps(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    write::find_writes(loop_plan);
    read::find_tests(loop_plan);
    Ok(())
}

/// Bits of which each iteration takes the next.
struct Bitmap {
    base: RecipeId,
    /// The number of the first iteration's bit.
    first: RecipeId,
    /// The iteration at which the number of the word would wrap.
    end: Option<u64>,
}

impl Bitmap {
    /// The bitmap of which bit `position` of the loaded `word` is one.
    fn of(body: &mut Editor, evolution: &mut Evolution, word: RecipeId, position: RecipeId) -> Option<Self> {
        let bits = Some(body.type_of(word)).filter(|ty| ty.fills_lanes())?.bits();
        let (Op::PtrAdd, &[base, bytes]) = body.definition(body.plan[word].operands[0])? else { return None };
        let by_constant = |value, op| body.as_binary(value, op).and_then(|(x, y)| Some((x, body.as_constant(y)?)));
        let scaled = |op, by: u32| by_constant(bytes, op).filter(|found| found.1 == by.into()).map(|(x, _)| x);
        let words = if bits == 8 { bytes } else { scaled(Mul, bits / 8).or(scaled(Shl, bits.ilog2() - 3))? };
        let cut = by_constant(words, And).filter(|&(_, kept)| kept == low_bits(kept.count_ones()));
        let words = cut.map_or(words, |(words, _)| words);
        let (counter, shift) = by_constant(words, LShr).or(by_constant(words, AShr))?;
        let (mut same, low) = by_constant(uncast(body, position), And)?;
        // A shift is modulo the width, and the source may have said so again.
        while let Some((inner, _)) = by_constant(uncast(body, same), And)
            .filter(|inner| inner.1 & low == low && uncast(body, same) != uncast(body, counter))
        {
            same = inner;
        }
        let splits = shift == bits.ilog2().into() && low == (bits - 1).into();
        if !splits || !body.plan.is_invariant(base) || uncast(body, same) != uncast(body, counter) {
            return None;
        }
        let (first, step) = evolution.start_and_step(body, counter)?;
        let end = match cut {
            Some((_, kept)) => Some(kept.checked_mul(bits.into())?.checked_sub(body.as_constant(first)?)?),
            None => None,
        };
        (body.as_constant(step) == Some(1)).then_some(Self { base, first, end })
    }

    /// The place of the first iteration's bit in its byte.
    fn odd_bits(&self, editor: &mut Editor) -> RecipeId {
        editor.binary_constant(And, self.first, 7)
    }

    /// Commits the plan to these bits, notes them as what `site` touches, and gives the address of their first byte.
    fn rely_on(&self, loop_plan: &mut Recognizing, evolution: &mut Evolution, site: usize) -> RecipeId {
        let (word_bytes, mut setup) = (loop_plan.known.sites[site].bytes as u64, loop_plan.setup());
        let (is_natural, bytes) =
            (setup.compare_constant(Predicate::SGE, self.first, 0), setup.binary_constant(LShr, self.first, 3));
        let pointer = setup.offset(self.base, bytes);
        let greatest = low_bits(setup.index_type().bits());
        let end = self.end.map(|end| setup.index(end.min(greatest)));
        // The source touches whole words.
        let below = setup.binary_constant(And, bytes, word_bytes.wrapping_neg());
        let first_word = setup.offset(self.base, below);
        let form = evolution.of(&mut setup, first_word);
        loop_plan.known.sites[site].footprint =
            form.map_or(Footprint::Unknown, |form| Footprint::Bitmap { start: form.start, first: self.first });
        loop_plan.keep_footprint(site);
        loop_plan.guard(Guard::NoWrap, is_natural);
        end.into_iter().for_each(|end| loop_plan.assume(Assumption::Iterations, end));
        pointer
    }
}

/// `value` without casts that keep at least its low byte.
fn uncast(body: &Editor, mut value: RecipeId) -> RecipeId {
    while let Some((Op::Cast(CastOp::Trunc | CastOp::Extend(_)), &[source])) = body.definition(value) {
        if body.type_of(value).bits().min(body.type_of(source).bits()) < 8 {
            break;
        }
        value = source;
    }
    value
}
