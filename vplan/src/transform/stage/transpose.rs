//! Transposes in registers where each lane has a row of its own.
//!
//! Strided accesses to neighbouring elements that fill 128 bits become one access of that size for each lane, and zips
//! within 128-bit blocks, which are cheap on every target. They must have no mask, and nothing may stand between them
//! that they could not pass: loads happen at the first of them, and stores at the last.

use itertools::Itertools;

use crate::ir::{Access, BinaryOp, Effects, Emit, Lanes, Op, Type};
use crate::lanes::Proven;
use crate::plan::{Editor, Kind, Plan, RecipeId, RecipeMap, Rewrite};

/// The bytes that are moved for each lane.
pub(crate) const BLOCK_BYTES: u32 = 16;

/// What the accesses to the columns of one block have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Rows {
    base: RecipeId,
    stride: RecipeId,
    ty: Type,
    writes: bool,
    /// How many recipes that they cannot pass precede them.
    segment: usize,
}

/// The strided accesses to consecutive elements, from `offset` on.
struct Block {
    rows: Rows,
    offset: u64,
    access: Access,
    columns: Vec<RecipeId>,
}

pub(crate) fn transpose(loop_plan: &mut Proven) {
    let blocks = find_blocks(&loop_plan.plan, &loop_plan.plan.walk(loop_plan.body));
    if blocks.is_empty() {
        return;
    }
    let members: RecipeMap<&Block> =
        blocks.iter().flat_map(|block| block.columns.iter().map(move |&id| (id, block))).collect();
    let mut values = RecipeMap::new();
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let Some(block) = members.get(id) else { return Rewrite::Keep };
        if !block.rows.writes {
            if !values.contains_key(id) {
                values.extend(block.columns.iter().copied().zip(block.load(editor, id)));
            }
            return Rewrite::Replace(values[id]);
        }
        values.insert(id, editor.plan[id].operands[2]);
        if let Some(columns) = block.columns.iter().map(|&column| values.get(column).copied()).collect() {
            block.store(editor, id, columns);
        }
        Rewrite::Remove
    });
    loop_plan.plan.remove_dead();
}

fn find_blocks(plan: &Plan, order: &[RecipeId]) -> Vec<Block> {
    let (mut strided, mut last): (Vec<(Rows, i64, RecipeId)>, Option<Rows>) = (Vec::new(), None);
    let mut segments = [0, 0];
    for &id in order {
        let (found, effects) = (as_column(plan, id), plan[id].kind.effects());
        // Stores to other rows may be to the same memory, where the lanes' order must be kept.
        let goes_on = found.is_some_and(|(rows, _)| rows.writes && last == Some(rows));
        segments[0] += usize::from(effects.must_run());
        if effects.must_run() || effects.contains(Effects::READS) {
            segments[1] += usize::from(!goes_on);
            last = found.map(|(rows, _)| rows);
        }
        strided.extend(
            found.map(|(rows, offset)| (Rows { segment: segments[usize::from(rows.writes)], ..rows }, offset, id)),
        );
    }
    let families = strided.iter().map(|column| column.0).unique().collect_vec();
    let of_family = |rows: Rows| {
        let columns = strided.iter().filter(|column| column.0 == rows).map(|column| (column.1, column.2));
        let (columns, count) = (columns.collect_vec(), (8 * BLOCK_BYTES / rows.ty.bits()) as usize);
        // Stores pass no others than those of their own block.
        let together = if rows.writes { count } else { columns.len() };
        let blocks = |columns: &[_]| blocks_of(plan, rows, &columns.iter().copied().sorted().collect_vec());
        columns.chunks(together).flat_map(blocks).collect_vec()
    };
    families.into_iter().flat_map(of_family).collect()
}

/// The blocks among `columns`, which are in the order of their offsets.
fn blocks_of(plan: &Plan, rows: Rows, mut columns: &[(i64, RecipeId)]) -> Vec<Block> {
    let (bytes, mut blocks) = (rows.ty.bits() / 8, Vec::new());
    let count = (BLOCK_BYTES / bytes) as usize;
    while let Some(run) = columns.get(..count) {
        let is_block = run.windows(2).all(|pair| pair[1].0.wrapping_sub(pair[0].0) == bytes.into());
        let align = run.iter().filter_map(|column| op_of(plan, column.1)?.access()).map(|access| access.align).min();
        let access = Access::aligned(align.unwrap_or(1).min(bytes as u16));
        let block =
            || Block { rows, offset: run[0].0 as u64, access, columns: run.iter().map(|column| column.1).collect() };
        blocks.extend(is_block.then(block));
        columns = &columns[if is_block { count } else { 1 }..];
    }
    blocks
}

fn op_of(plan: &Plan, id: RecipeId) -> Option<&Op> {
    if let Kind::Op(op) | Kind::Replicate(op) = &plan[id].kind { Some(op) } else { None }
}

/// The rows of a strided access that could be in a block, and its offset in them.
fn as_column(plan: &Plan, id: RecipeId) -> Option<(Rows, i64)> {
    let (recipe, op) = (&plan[id], op_of(plan, id)?);
    let ty = match op {
        Op::LoadStrided(_) => recipe.ty,
        Op::StoreStrided(_) => plan[recipe.operands[2]].ty,
        _ => return None,
    };
    let is_plain = recipe.mask.or(recipe.length).is_none() && ty.fills_lanes() && !ty.is_pointer() && ty.bits() >= 8;
    (is_plain && !ty.lanes.scalable && ty.bits() * u32::from(ty.lanes.min) >= 8 * BLOCK_BYTES).then_some(())?;
    let (base, offset) = split_address(plan, recipe.operands[0]);
    Some((Rows { base, stride: recipe.operands[1], ty, writes: recipe.ty == Type::VOID, segment: 0 }, offset))
}

fn split_address(plan: &Plan, address: RecipeId) -> (RecipeId, i64) {
    match plan.operation(address) {
        Some((Op::PtrAdd, &[base, bytes])) if let Some(offset) = plan.constant(bytes) => (base, offset as i64),
        _ => (address, 0),
    }
}

impl Block {
    fn chunk_type(&self) -> Type {
        self.rows.ty.with_lanes(Lanes::fixed(self.columns.len() as u32))
    }

    /// Where the block of each lane is. Four lanes share a pointer, so that few multiples of the stride are needed.
    fn addresses(&self, editor: &mut Editor, member: RecipeId) -> Vec<RecipeId> {
        let (mut base, stride) = (split_address(editor.plan, editor.plan[member].operands[0]).0, self.rows.stride);
        let offset = editor.index(self.offset);
        let address = |lane: u64| {
            let distance = editor.binary_constant(BinaryOp::Mul, stride, (lane + 3) % 4 + 1);
            let row = if lane == 0 { base } else { editor.offset(base, distance) };
            base = if lane.is_multiple_of(4) { row } else { base };
            editor.offset(row, offset)
        };
        (0..self.rows.ty.lanes.min.into()).map(address).collect()
    }

    fn load(&self, editor: &mut Editor, member: RecipeId) -> Vec<RecipeId> {
        let (addresses, count) = (self.addresses(editor, member), self.columns.len());
        let row = |first: usize| {
            let load = |&address: &RecipeId| editor.emit(Op::Load(self.access), self.chunk_type(), &[address]);
            match addresses[first..].iter().step_by(count).map(load).collect_vec()[..] {
                [only] => only,
                ref chunks => editor.emit(Op::Concat, self.rows.ty, chunks),
            }
        };
        let rows = (0..count).map(row).collect();
        turn(editor, rows)
    }

    fn store(&self, editor: &mut Editor, member: RecipeId, columns: Vec<RecipeId>) {
        let (rows, count) = (turn(editor, columns), self.columns.len());
        for (lane, address) in self.addresses(editor, member).into_iter().enumerate() {
            let (row, slice) = (rows[lane % count], Op::Slice((lane - lane % count) as u16));
            let chunk =
                if self.chunk_type() == self.rows.ty { row } else { editor.emit(slice, self.chunk_type(), &[row]) };
            editor.emit(Op::Store(self.access), Type::VOID, &[address, chunk]);
        }
    }
}

/// Transposes the square that `vectors` form in each block.
fn turn(editor: &mut Editor, vectors: Vec<RecipeId>) -> Vec<RecipeId> {
    let (ty, count) = (editor.type_of(vectors[0]), vectors.len() as u16);
    let zip = |half: u16| {
        let source = |lane: u16| lane % 2 * ty.lanes.min + lane - lane % count + half * count / 2 + lane % count / 2;
        Op::Shuffle((0..ty.lanes.min).map(source).collect())
    };
    (0..count.ilog2()).fold(vectors, |vectors, _| {
        let (front, back) = vectors.split_at(vectors.len() / 2);
        front.iter().zip(back).flat_map(|(&x, &y)| [0, 1].map(|half| editor.emit(zip(half), ty, &[x, y]))).collect()
    })
}
