//! Gives each address its plainest form, and each site its footprint.
//!
//! An affine address becomes a pointer induction plus a constant, so that neighbours share the induction. Any other
//! that varies becomes a uniform base and an index, in 32 bits where its range allows.

use crate::analysis::linear::Arithmetic;
use crate::ir::{BinaryOp, Emit, Op, Sign, Type};
use crate::lanes::evolution::Linear;
use crate::lanes::evolution::{Affine, Evolution};
use crate::lanes::site::Footprint;
use crate::lanes::{Context, Outcome, Proving};
use crate::plan::Ranges;
use crate::plan::{Editor, Kind, RecipeId, RecipeMap, Rewrite};

/// Strides and tables beyond this many bytes are treated as unknown, so that no sum of them overflows.
const FARTHEST: i64 = 1 << 24;

pub(crate) fn analyse_addresses(loop_plan: &mut Proving, _: &Context) -> Outcome {
    let places: RecipeMap<usize> =
        loop_plan.known.sites.iter().enumerate().filter_map(|(place, site)| Some((site.recipe?, place))).collect();
    let mut addresses = Addresses {
        evolution: loop_plan.evolution(),
        ranges: Ranges::default(),
        index: loop_plan.index,
        inductions: Vec::new(),
        relied_on: Vec::new(),
    };
    let sites = &mut loop_plan.known.sites;
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        if let Some(&place) = places.get(id) {
            let (address, footprint) = addresses.analyse(editor, editor.plan[id].operands[0]);
            editor.plan[id].operands[0] = address;
            if sites[place].footprint == Footprint::Unknown {
                sites[place].footprint = footprint;
            }
        }
        Rewrite::Keep
    });
    addresses.relied_on.iter().for_each(|form| loop_plan.rely_on(form));
    (0..loop_plan.known.sites.len()).for_each(|place| loop_plan.keep_footprint(place));
    // Neighbours in an inner loop share what that loop adds to them.
    if loop_plan.known.sites.iter().any(|site| site.repeats) {
        loop_plan.simplify();
    }
    loop_plan.remove_dead();
    Ok(())
}

struct Addresses {
    evolution: Evolution,
    ranges: Ranges,
    index: RecipeId,
    inductions: Vec<RecipeId>,
    relied_on: Vec<Affine>,
}

impl Addresses {
    fn analyse(&mut self, editor: &mut Editor, address: RecipeId) -> (RecipeId, Footprint) {
        if editor.plan[address].kind == Kind::Packed {
            let origin = self.evolution.of(editor, editor.plan[address].operands[1]);
            return (address, origin.map_or(Footprint::Unknown, |origin| Footprint::Packed { start: origin.start }));
        }
        match self.evolution.of(editor, address) {
            Some(form) if form.step().is_invariant(editor.plan) => self.stream(editor, form),
            _ => self.indexed(editor, address),
        }
    }

    fn stream(&mut self, editor: &mut Editor, form: Affine) -> (RecipeId, Footprint) {
        let is_near = |bytes: &i64| bytes.unsigned_abs() < FARTHEST as u64;
        let footprint = match form.step().as_constant().filter(is_near) {
            Some(stride) if form.start.is_invariant(editor.plan) => {
                Footprint::Stream { start: form.start.clone(), stride }
            }
            _ => Footprint::Unknown,
        };
        // What an inner loop adds stays outside the induction, which can then be a phi of the vector loop.
        let (mut fixed, mut moving) = (Linear::default(), Linear::default());
        let is_fixed = |term: RecipeId| editor.plan.is_invariant(term) || editor.type_of(term).is_pointer();
        (fixed.terms, moving.terms) = form.start.terms.iter().copied().partition(|term| is_fixed(term.0));
        let mut base = fixed.build(editor, Type::PTR);
        if !form.is_uniform() {
            let operands = [base, form.step().build(editor, editor.index_type()), self.index];
            let is_same = |&known: &RecipeId| {
                editor.plan[known].operands[..] == operands && editor.plan[known].region == Some(editor.region)
            };
            base = self
                .inductions
                .iter()
                .copied()
                .find(is_same)
                .unwrap_or_else(|| editor.recipe(Kind::Induction, Type::PTR, &operands));
            self.inductions.push(base);
        }
        let (inner, constant) = (moving.build(editor, editor.index_type()), editor.index(form.start.constant as u64));
        let base = editor.offset(base, inner);
        self.relied_on.push(form);
        (editor.offset(base, constant), footprint)
    }

    fn indexed(&mut self, editor: &mut Editor, address: RecipeId) -> (RecipeId, Footprint) {
        let (mut base, mut uniform, mut varying) = (address, Vec::new(), Vec::new());
        while let Some((Op::PtrAdd, &[pointer, bytes])) =
            editor.definition(base).filter(|_| self.evolution.variation.varies(base))
        {
            if self.evolution.variation.varies(bytes) { &mut varying } else { &mut uniform }.push(bytes);
            base = pointer;
        }
        if self.evolution.variation.varies(base) || editor.plan[base].kind == Kind::Induction {
            return (address, Footprint::Unknown);
        }
        let base = uniform.into_iter().fold(base, |base, bytes| editor.offset(base, bytes));
        let Some(bytes) = varying.into_iter().reduce(|sum, bytes| editor.binary(BinaryOp::Add, sum, bytes)) else {
            return (address, Footprint::Unknown);
        };
        let (mut index, scale) = unscale(editor, bytes);
        let range = self.ranges.of(editor.plan, index);
        if range.fits(Sign::Signed, 32) {
            index = editor.resize(Sign::Signed, index, 32);
        }
        let (least, greatest) = range.bounds(Sign::Signed);
        let start = editor.plan.is_invariant(base).then(|| self.evolution.of(editor, base)).flatten();
        let footprint = match start.filter(|_| least.abs().max(greatest.abs()) < FARTHEST.into()) {
            Some(form) => Footprint::Table {
                start: form.start.plus(scale.into(), &Linear::constant(least as i64), editor.index_type().bits()),
                reach: (greatest - least) as i64 * i64::from(scale),
            },
            None => Footprint::Unknown,
        };
        (editor.recipe(Kind::Indexed(scale), Type::PTR, &[base, index]), footprint)
    }
}

/// `bytes` as an index and a scale that addressing modes have.
fn unscale(editor: &mut Editor, bytes: RecipeId) -> (RecipeId, u8) {
    let (index, factor) = match editor.definition(bytes) {
        Some((Op::Binary(BinaryOp::Mul), &[index, factor])) => (index, editor.as_signed(factor)),
        Some((Op::Binary(BinaryOp::Shl), &[index, amount])) => {
            (index, editor.as_constant(amount).filter(|&by| by < 31).map(|by| 1 << by))
        }
        _ => (bytes, None),
    };
    let Some(factor) = factor else { return (bytes, 1) };
    let shift = factor.trailing_zeros().min(3);
    (editor.scale(index, factor >> shift), 1 << shift)
}
