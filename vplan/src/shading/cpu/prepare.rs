//! Spells a shader's arithmetic for a CPU, once, so that scalar and vector code give the same bits.
//!
//! Each interpolation takes the form that is chosen for it, and a product that may be contracted joins the sum that uses
//! it. Then no permission is left.

use smallvec::SmallVec;

use super::spread::{Spread, Spreads};
use super::{ChooseFlrps, Program};
use crate::ir::BinaryOp::{self, FAdd, FGreater, FLesser, FMul, FSub};
use crate::ir::{Compound, Emit, Flags, Op, UnaryOp};
use crate::plan::{Editor, RecipeId, RecipeMap, simplify};
use crate::shading::algebra::{negated, number};
use crate::shading::{FlrpForm, as_flrp, rebuild};

pub(super) fn prepare(program: &Program, choose_flrps: ChooseFlrps) -> Program {
    let mut plan = rebuild(&program.plan, &RecipeMap::new());
    let root = plan.root;
    simplify(&mut plan, root);
    let Program { name, sources, primitives, variables, size, .. } = program;
    let (name, sources, primitives, variables) = (name.clone(), sources.clone(), primitives.clone(), variables.clone());
    let mut program = Program { name, plan, sources, primitives, variables, size: *size };
    if program.plan.recipes.keys().any(|id| as_flrp(&program.plan, id).is_some()) {
        expand_flrps(&mut program, choose_flrps);
    }
    let (uses, plan) = (program.plan.use_counts(), &mut program.plan);
    plan.rewrite(root, |editor, id| spell(editor, id, &uses).into());
    plan.recipes.values_mut().for_each(|recipe| recipe.flags = Flags::empty());
    plan.remove_dead();
    program
}

fn expand_flrps(program: &mut Program, choose: ChooseFlrps) {
    let (spreads, root) = (Spreads::of(program, []), program.plan.root);
    let forms = choose(&program.plan, &|id| spreads.spread(id) == Spread::Uniform);
    program.plan.rewrite(root, |editor, id| {
        let form = forms.get(id).copied().unwrap_or(FlrpForm::StrictFma);
        as_flrp(editor.plan, id).map(|operands| form.expand(editor, operands, Flags::empty(), |_, _| true)).into()
    });
    simplify(&mut program.plan, root);
}

fn spell(editor: &mut Editor, id: RecipeId, uses: &RecipeMap<u32>) -> Option<RecipeId> {
    let (op, operands) = editor.plan.operation(id)?;
    let (op, operands) = (op.clone(), SmallVec::<[RecipeId; 4]>::from_slice(operands));
    match (&op, &operands[..]) {
        (Op::Shading(_), _) => op.expand(editor, editor.type_of(id), &operands),
        (Op::Binary(FAdd | FSub), &[x, y]) if editor.plan[id].flags.contains(Flags::CONTRACT) => {
            contract(editor, uses, op == Op::Binary(FSub), [x, y])
        }
        (Op::Binary(FAdd), &[x, y]) => [(x, y), (y, x)].into_iter().find_map(|(x, y)| {
            let subtrahend = negated(editor, y)?;
            Some(editor.binary(FSub, x, subtrahend))
        }),
        (Op::Compound(Compound::MinNum), &[x, y]) => bound(editor, FLesser, x, y),
        (Op::Compound(Compound::MaxNum), &[x, y]) => bound(editor, FGreater, x, y),
        _ => None,
    }
}

/// `pick` gives its second operand for a NaN, so a constant there needs no test for one.
fn bound(editor: &mut Editor, pick: BinaryOp, x: RecipeId, y: RecipeId) -> Option<RecipeId> {
    let (x, limit) = [(x, y), (y, x)].into_iter().find(|pair| number(editor, pair.1).is_some_and(|y| !y.is_nan()))?;
    Some(editor.binary(pick, x, limit))
}

fn contract(editor: &mut Editor, uses: &RecipeMap<u32>, subtracts: bool, terms: [RecipeId; 2]) -> Option<RecipeId> {
    let is_free = |term: RecipeId| uses.get(term) == Some(&1) && editor.plan[term].flags.contains(Flags::CONTRACT);
    let product = |place: usize| Some((place, editor.as_binary(terms[place], FMul).filter(|_| is_free(terms[place]))?));
    let (place, (mut x, y)) = product(1).or_else(|| product(0))?;
    let mut addend = terms[1 - place];
    if subtracts {
        let negated = if place == 1 { &mut x } else { &mut addend };
        *negated = editor.unary(UnaryOp::FNeg, *negated);
    }
    Some(editor.compound(Compound::MulAdd, &[x, y, addend]))
}
