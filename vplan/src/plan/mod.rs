//! The plan: recipes in nested regions.
//!
//! Control flow is structured. A recipe is visible from where it stands to the end of its region; those of a
//! [`Kind::Block`], and those of an unmasked [`Kind::Loop`] that precede its first [`Kind::Break`], stay visible afterwards.

pub mod dump;
mod edit;
mod expression;
mod frame;
mod graph;
mod recipe;
mod simplify;
pub mod verify;

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use slotmap::{SlotMap, new_key_type};
use smallvec::SmallVec;

pub use edit::{Editor, Rewrite};
pub use expression::{Expression, Member};
pub use frame::Frame;
pub use recipe::*;
pub use simplify::simplify;

use crate::ir::{BinaryOp, Effects, Facts, Op, Type, low_bits};

new_key_type! {
    /// A recipe and its value.
    pub struct RecipeId;
    /// An ordered list of recipes.
    pub struct RegionId;
}

/// The ranges of a plan's values.
pub type Ranges = crate::analysis::range::Ranges<RecipeId>;

/// A table with a row for some recipes.
pub type RecipeMap<T> = slotmap::SecondaryMap<RecipeId, T>;

/// Recipes in the order they run.
#[derive(Clone, Debug)]
pub struct Region {
    /// What dumps call it.
    pub name: &'static str,
    /// Its recipes.
    pub recipes: Vec<RecipeId>,
    /// Whether it runs after the vector loop. What is added there is not hoisted, so it runs only on that way.
    pub follows_loop: bool,
    /// How often it is expected to run each time that its holder does, if that is a branch or an inner loop.
    pub trips: f32,
}

/// A graph of recipes.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Every recipe; each is in one region, or floats.
    pub recipes: SlotMap<RecipeId, Recipe>,
    /// Every region.
    pub regions: SlotMap<RegionId, Region>,
    /// The outermost region.
    pub root: RegionId,
    /// What is known of each [`Kind::Input`].
    pub inputs: Vec<Facts>,
    /// The values that the code around the vector loops is made from.
    pub frame: Frame,
    /// The integer type that is as wide as a pointer.
    pub index_type: Type,
    /// Where invariant operations go: scalars that all stages share, and everything else.
    pub invariant_regions: Option<[RegionId; 2]>,
    interned: FxHashMap<(Op, Type, SmallVec<[RecipeId; 4]>), RecipeId>,
}

impl Plan {
    /// A plan with an empty root region.
    pub fn new(index_type: Type) -> Self {
        let mut regions = SlotMap::with_key();
        let root = regions.insert(Region { name: "", recipes: Vec::new(), follows_loop: false, trips: 0.5 });
        let (inputs, frame, interned) = Default::default();
        let recipes = SlotMap::with_capacity_and_key(64);
        Self { recipes, regions, root, inputs, frame, index_type, invariant_regions: None, interned }
    }

    /// Adds an empty region, for a recipe to hold.
    pub fn add_region(&mut self, name: &'static str) -> RegionId {
        self.regions.insert(Region { name, recipes: Vec::new(), follows_loop: false, trips: 0.5 })
    }

    /// Adds a value that comes from outside.
    pub fn add_input(&mut self, ty: Type, facts: Facts) -> RecipeId {
        self.inputs.push(facts);
        self.recipes.insert(Recipe::new(Kind::Input(self.inputs.len() as u32 - 1), ty, &[]))
    }

    /// The recipes of `region` and of the regions within it, each holder before what it holds.
    pub fn walk(&self, region: RegionId) -> Vec<RecipeId> {
        let mut order = Vec::with_capacity(self.recipes.len());
        self.visit(region, &mut |id| order.push(id));
        order
    }

    /// Calls `visit` in the order of [`Plan::walk`].
    pub fn visit(&self, region: RegionId, visit: &mut impl FnMut(RecipeId)) {
        for &id in &self[region].recipes {
            visit(id);
            self[id].kind.regions().iter().for_each(|&inner| self.visit(inner, visit));
        }
    }

    /// The phis of the loop whose region is `body`.
    pub fn phis(&self, body: RegionId) -> &[RecipeId] {
        let recipes = &self[body].recipes;
        &recipes[..recipes.iter().take_while(|&&id| matches!(self[id].kind, Kind::Phi(_))).count()]
    }

    /// How many times each recipe is used.
    pub fn use_counts(&self) -> RecipeMap<u32> {
        let mut counts: RecipeMap<u32> = self.recipes.keys().map(|id| (id, 0)).collect();
        self.visit(self.root, &mut |id| self[id].inputs().for_each(|input| counts[input] += 1));
        self.frame.values().for_each(|id| counts[id] += 1);
        counts
    }

    /// Whether `id` floats or stands before the loop.
    pub fn is_invariant(&self, id: RecipeId) -> bool {
        self[id].region.is_none_or(|region| self.invariant_regions.is_some_and(|both| both.contains(&region)))
    }

    /// The operation and operands of `id`, if it is a plain operation on all lanes.
    pub fn operation(&self, id: RecipeId) -> Option<(&Op, &[RecipeId])> {
        match &self[id] {
            Recipe { kind: Kind::Op(op), operands, mask: None, length: None, .. } => Some((op, operands)),
            _ => None,
        }
    }

    /// Whether running `recipe` for a lane that the source does not could go wrong.
    pub fn may_trap(&self, recipe: &Recipe) -> bool {
        match recipe.op() {
            Some(&Op::Binary(op)) if op.divides() => self.constant(recipe.operands[1]).is_none_or(|divisor| {
                divisor == 0 || divisor == low_bits(recipe.ty.bits()) && matches!(op, BinaryOp::SDiv | BinaryOp::SRem)
            }),
            _ => recipe.kind.effects().contains(Effects::TRAPS),
        }
    }

    /// Whether `recipe` must be kept from an iteration of the source that branches around it.
    pub fn needs_mask(&self, recipe: &Recipe) -> bool {
        self.may_trap(recipe) && !matches!(recipe.op(), Some(Op::Load(access)) if access.never_faults)
    }

    /// The type that the load or store `id` moves.
    pub fn accessed_type(&self, id: RecipeId) -> Type {
        self[self[id].operands.get(1).copied().unwrap_or(id)].ty
    }

    /// The bits in each lane of `id`, if it is such a constant.
    pub fn constant(&self, id: RecipeId) -> Option<u64> {
        match self[id].kind {
            Kind::Op(Op::Const(bits)) => Some(bits),
            _ => None,
        }
    }
}

macro_rules! index_table {
    ($key:ty, $table:ident, $row:ty) => {
        impl Index<$key> for Plan {
            type Output = $row;
            fn index(&self, key: $key) -> &$row {
                &self.$table[key]
            }
        }

        impl IndexMut<$key> for Plan {
            fn index_mut(&mut self, key: $key) -> &mut $row {
                &mut self.$table[key]
            }
        }
    };
}

index_table!(RecipeId, recipes, Recipe);
index_table!(RegionId, regions, Region);
