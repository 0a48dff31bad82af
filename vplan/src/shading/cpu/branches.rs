//! Finds the branches that are worth cutting a piece for, so that they stay branches.
//!
//! Within a piece, vector code runs both arms of a branch under masks. Between pieces, the workgroup runs only one.

use super::Program;
use super::spread::{Rows, Spreads};
use crate::plan::{Kind, RecipeId, RegionId};

/// An arm of this many recipes takes longer than handing values from one piece to the next.
const LONG_ARM: usize = 48;

impl<'a> Spreads<'a> {
    /// Each long branch is taken to be uniform, with all that it stands in, until a round shows otherwise.
    pub fn keeping_uniform_branches(program: &'a Program) -> Self {
        let mut kept = Vec::new();
        // A cut would keep narrow workgroups from sharing vectors.
        if program.size[0].is_multiple_of(8) || Rows::of(program, false) != Rows::Joined {
            find_long(program, program.plan.root, &mut Vec::new(), &mut kept);
        }
        loop {
            let (spreads, count) = (Self::of(program, kept.iter().map(|path| path[path.len() - 1])), kept.len());
            kept.retain(|path| !path.iter().any(|&id| spreads.is_divergent(id)));
            if kept.len() == count {
                return spreads;
            }
        }
    }
}

/// Lists the way to each long branch, through the branches and loops `around` it. Returns the recipes in `region`.
fn find_long(program: &Program, region: RegionId, around: &mut Vec<RecipeId>, found: &mut Vec<Vec<RecipeId>>) -> usize {
    let plan = &program.plan;
    let mut size = |&id: &RecipeId| {
        around.push(id);
        let inner = plan[id].kind.regions().iter().map(|&inner| find_long(program, inner, around, found));
        let (longest, all) = inner.fold((0, 1), |(longest, all), size| (size.max(longest), all + size));
        if matches!(plan[id].kind, Kind::If(_)) && longest >= LONG_ARM {
            found.push(around.clone());
        }
        around.pop();
        all
    };
    plan[region].recipes.iter().map(&mut size).sum()
}
