//! Spells a shader's arithmetic for a CPU, once, so that scalar and vector code give the same bits.
//!
//! A product that may be contracted joins the sum that uses it, and then no permission is left. An interpolation takes
//! the strict form with two multiply-adds, which is exact at both ends and no longer than the fast one.

use smallvec::SmallVec;

use super::Program;
use crate::ir::BinaryOp::{FAdd, FMul, FSub};
use crate::ir::{Compound, Emit, Flags, Op, ShadingOp, UnaryOp};
use crate::plan::{Editor, RecipeId, RecipeMap, simplify};
use crate::shading::rebuild;

pub(super) fn prepare(program: &Program) -> Program {
    let mut plan = rebuild(&program.plan, &RecipeMap::new());
    let root = plan.root;
    simplify(&mut plan, root);
    let uses = plan.use_counts();
    plan.rewrite(root, |editor, id| {
        let Some((op, operands)) = editor.plan.operation(id) else { return None.into() };
        let (op, operands) = (op.clone(), SmallVec::<[RecipeId; 4]>::from_slice(operands));
        match (&op, &operands[..]) {
            (Op::Shading(ShadingOp::Flrp), &[from, to, share]) => {
                let opposite = editor.unary(UnaryOp::FNeg, from);
                let rest = editor.compound(Compound::MulAdd, &[opposite, share, from]);
                Some(editor.compound(Compound::MulAdd, &[to, share, rest]))
            }
            (Op::Shading(_), _) => op.expand(editor, editor.type_of(id), &operands),
            (Op::Binary(FAdd | FSub), &[x, y]) if editor.plan[id].flags.contains(Flags::CONTRACT) => {
                contract(editor, &uses, op == Op::Binary(FSub), [x, y])
            }
            _ => None,
        }
        .into()
    });
    plan.recipes.values_mut().for_each(|recipe| recipe.flags = Flags::empty());
    plan.remove_dead();
    let Program { name, sources, primitives, variables, size, .. } = program;
    let (name, sources, primitives, variables) = (name.clone(), sources.clone(), primitives.clone(), variables.clone());
    Program { name, plan, sources, primitives, variables, size: *size }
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
