//! Widens loads and stores, by the form of their address.
//!
//! A consecutive access is a group of one. A group is broken into small recipes: an end pointer if it walks
//! backwards, one wide access, and an interleave and a reverse for its values and its mask. With an explicit length,
//! the end pointer and the reverses count from that length, and the wide access takes a multiple of it.

use smallvec::SmallVec;

use super::repeats::Repeats;
use crate::ir::{Access, AccessKind, BinaryOp, Compound, Emit, Flags, Lanes, Op, Sign, Type};
use crate::lanes::{Group, Proven, Stage, Tail};
use crate::plan::{Editor, Kind, Recipe, RecipeId, RecipeMap, RegionId, Rewrite};

pub(super) struct MemoryWidener {
    vf: Lanes,
    /// Whether every lane stands for an iteration.
    has_whole_vectors: bool,
    repeats: Option<Repeats>,
    groups: Vec<Group>,
    tables: Vec<(RecipeId, u16)>,
    preheader: RegionId,
    /// The members of groups: the wide value of a load, or the value of a store that waits for the others.
    members: RecipeMap<RecipeId>,
    /// Lane 0 of each address.
    first_lanes: RecipeMap<RecipeId>,
}

/// The lanes that one access touches.
#[derive(Clone, Copy)]
struct Lanewise {
    mask: Option<RecipeId>,
    length: Option<RecipeId>,
    access: Access,
    /// The vector of one member's values.
    ty: Type,
    flags: Flags,
}

impl MemoryWidener {
    pub fn new(loop_plan: &mut Proven, stage @ Stage { vf, tail, .. }: Stage) -> Self {
        Self {
            repeats: Repeats::of(loop_plan, stage),
            vf,
            has_whole_vectors: matches!(tail, Tail::Epilogue | Tail::Overlap),
            groups: std::mem::take(&mut loop_plan.known.groups),
            tables: std::mem::take(&mut loop_plan.known.tables),
            preheader: loop_plan.preheader,
            members: RecipeMap::new(),
            first_lanes: RecipeMap::new(),
        }
    }

    pub fn widen(&mut self, editor: &mut Editor, id: RecipeId) -> Rewrite {
        if let Some(&loaded) = self.members.get(id) {
            return Rewrite::Replace(loaded);
        }
        let recipe = editor.plan[id].clone();
        let (address, stored) =
            (recipe.operands[0], recipe.operands.get(1).map(|&value| editor.broadcast(value, self.vf)));
        let grouped = self.groups.iter().find(|group| group.members.contains(&Some(id))).cloned();
        // A mask that all lanes share is a branch around the access.
        let may_branch = grouped.is_none() && recipe.length.is_none() && self.first_lane(editor, address).is_some();
        let lanes = Lanewise {
            mask: recipe.mask.map(|mask| if may_branch { mask } else { editor.broadcast(mask, self.vf) }),
            length: recipe.length,
            flags: recipe.flags,
            access: recipe.op().and_then(Op::access).expect("it is a load or store"),
            ty: stored.map_or(recipe.ty.with_lanes(self.vf), |value| editor.type_of(value)),
        };
        let bytes = i64::from(lanes.ty.element.bytes(editor.index_type().bits() as u8));
        let result = match (self.first_lane(editor, address), grouped) {
            (Some((_, stride)), Some(group)) => return self.member(editor, id, &group, stride, lanes, stored),
            (Some((_, stride)), None)
                if editor.as_signed(stride).is_some_and(|stride| stride.abs() == bytes) && lanes.ty.fills_lanes() =>
            {
                return self.member(
                    editor,
                    id,
                    &Group { members: vec![Some(id)], masks_gaps: false },
                    stride,
                    lanes,
                    stored,
                );
            }
            (Some((first, stride)), None) => lanes.add(
                editor,
                [Op::LoadStrided(lanes.access), Op::StoreStrided(lanes.access)],
                &[first, stride],
                stored,
            ),
            (None, _) if editor.plan[address].kind == Kind::Packed => packed(editor, address, lanes, stored),
            (None, _) if let Some(loaded) = self.repeats.and_then(|repeats| repeats.load(editor, &recipe)) => loaded,
            (None, _)
                if let Some(&(_, entries)) = self.tables.iter().find(|table| table.0 == id && !self.vf.scalable) =>
            {
                self.look_up(editor, address, lanes, entries)
            }
            (None, _) => self.scattered(editor, address, lanes, stored),
        };
        if stored.is_some() { Rewrite::Remove } else { Rewrite::Replace(result) }
    }

    /// The address of lane 0 and the stride, if `address` is an induction plus uniform offsets.
    fn first_lane(&mut self, editor: &mut Editor, address: RecipeId) -> Option<(RecipeId, RecipeId)> {
        if let Some((Op::PtrAdd, &[pointer, bytes])) = editor.definition(address) {
            let offset = match editor.definition(bytes)? {
                (Op::Broadcast, &[offset]) => offset,
                (&Op::Const(offset), _) => editor.index(offset),
                _ => return None,
            };
            let (first, stride) = self.first_lane(editor, pointer)?;
            return Some((self.once(editor, address, |editor| editor.offset(first, offset)), stride));
        }
        let operands = (editor.plan[address].kind == Kind::Induction).then(|| editor.plan[address].operands.clone())?;
        Some((self.once(editor, address, |editor| editor.recipe(Kind::Induction, Type::PTR, &operands)), operands[1]))
    }

    /// Makes lane 0 of `address` once in each region, so that neighbours are seen to share it.
    fn once(&mut self, editor: &mut Editor, address: RecipeId, make: impl FnOnce(&mut Editor) -> RecipeId) -> RecipeId {
        let known =
            self.first_lanes.get(address).copied().filter(|&known| editor.plan[known].region == Some(editor.region));
        let first = known.unwrap_or_else(|| make(editor));
        self.first_lanes.insert(address, first);
        first
    }

    fn member(
        &mut self,
        editor: &mut Editor,
        id: RecipeId,
        group: &Group,
        stride: RecipeId,
        lanes: Lanewise,
        stored: Option<RecipeId>,
    ) -> Rewrite {
        if let Some(value) = stored {
            self.members.insert(id, value);
            if !group.members.iter().flatten().all(|&member| self.members.contains_key(member)) {
                return Rewrite::Remove;
            }
        }
        let stride = editor.as_signed(stride).expect("a group has a constant stride");
        let pointer = self.group_pointer(editor, id, group, stride, lanes.length);
        let reverse = |editor: &mut Editor, value| match stride < 0 {
            true => editor.add_simplified(Recipe {
                length: lanes.length,
                ..Recipe::new(Kind::Op(Op::Reverse), editor.type_of(value), &[value])
            }),
            false => value,
        };
        let factor = group.members.len() as u32;
        // A load that stays within a page may read all its lanes, once the scalar loop is known to read one.
        let mask = match lanes.mask {
            Some(mask) if !editor.type_of(mask).is_vector() => Some(mask),
            Some(mask) if self.has_whole_vectors && lanes.access.kind == AccessKind::PastExit && factor == 1 => {
                Some(editor.emit(Op::AnyLane, Type::BOOL, &[mask]))
            }
            mask => mask.map(|mask| reverse(editor, mask)),
        };
        let wide = Lanewise {
            mask: self.group_mask(editor, group, mask),
            length: lanes.length.map(|length| editor.binary_constant(BinaryOp::Mul, length, factor.into())),
            access: group_access(editor, group, lanes.access),
            ty: lanes.ty.with_lanes(self.vf.times(factor)),
            flags: if factor == 1 { lanes.flags } else { Flags::empty() },
        };
        let ops = [Op::Load(wide.access), Op::Store(wide.access)];
        if stored.is_some() {
            let nothing = editor.constant(lanes.ty, 0);
            let values = group
                .members
                .iter()
                .map(|member| member.map_or(nothing, |member| reverse(editor, self.members[member])));
            let values: SmallVec<[RecipeId; 4]> = values.collect();
            let value = interleave(editor, &values);
            wide.add(editor, ops, &[pointer], Some(value));
            return Rewrite::Remove;
        }
        let loaded = wide.add(editor, ops, &[pointer], None);
        for (place, member) in group.members.iter().enumerate().filter_map(|(place, member)| Some((place, (*member)?)))
        {
            let op = Op::Deinterleave { factor: factor as u8, member: place as u8 };
            let value = if factor > 1 { editor.emit(op, lanes.ty, &[loaded]) } else { loaded };
            self.members.insert(member, reverse(editor, value));
        }
        Rewrite::Replace(self.members[id])
    }

    /// The lowest address of the wide access, worked out from that of the member `id`.
    fn group_pointer(
        &mut self,
        editor: &mut Editor,
        id: RecipeId,
        group: &Group,
        stride: i64,
        length: Option<RecipeId>,
    ) -> RecipeId {
        let (own, _) = self.first_lane(editor, editor.plan[id].operands[0]).expect("a member is an induction");
        let place = group.members.iter().position(|&member| member == Some(id)).unwrap_or(0) as i64;
        let back = editor.index((-place * (stride.abs() / group.members.len() as i64)) as u64);
        let first = editor.offset(own, back);
        match stride < 0 {
            true => editor.add(Recipe { length, ..Recipe::new(Kind::EndPointer(stride), Type::PTR, &[first]) }),
            false => first,
        }
    }

    fn group_mask(&self, editor: &mut Editor, group: &Group, mask: Option<RecipeId>) -> Option<RecipeId> {
        let ty = Type::BOOL.with_lanes(self.vf);
        let (on, off) = (mask.or_else(|| group.masks_gaps.then(|| editor.constant(ty, 1)))?, editor.constant(ty, 0));
        let masks: SmallVec<[RecipeId; 4]> =
            group.members.iter().map(|member| if member.is_none() && group.masks_gaps { off } else { on }).collect();
        if mask.is_none() && !self.vf.scalable {
            let lanes =
                masks.iter().map(|&each| u64::from(each == on)).cycle().take(masks.len() * usize::from(self.vf.min));
            return Some(editor.emit(
                Op::ConstLanes(lanes.collect()),
                ty.with_lanes(self.vf.times(masks.len() as u32)),
                &[],
            ));
        }
        Some(interleave(editor, &masks))
    }

    /// Loads a small table before the loop, padded to a power of two, and picks from it.
    fn look_up(&self, editor: &mut Editor, address: RecipeId, lanes: Lanewise, entries: u16) -> RecipeId {
        let (base, indices) = (editor.plan[address].operands[0], editor.plan[address].operands[1]);
        let (ty, mut before) =
            (lanes.ty.with_lanes(Lanes::fixed(entries.max(2).next_power_of_two().into())), editor.at(self.preheader));
        let load = Op::Load(Access { align: 1, ..lanes.access });
        let table = if ty.lanes.min == entries {
            before.emit(load, ty, &[base])
        } else {
            let entry = |entry: u16| {
                let offset = before.index(u64::from(entry) * u64::from(ty.bits() / 8));
                let address = before.offset(base, offset);
                before.emit(load.clone(), ty.lane(), &[address])
            };
            let mut loaded: Vec<_> = (0..entries).map(entry).collect();
            loaded.resize(ty.lanes.min.into(), loaded[0]);
            before.emit(Op::BuildVector, ty, &loaded)
        };
        let indices = editor.broadcast(indices, self.vf);
        let indices = editor.resize(Sign::Unsigned, indices, ty.bits());
        editor.emit(Op::Compound(Compound::LookUp), lanes.ty, &[table, indices])
    }

    fn scattered(&self, editor: &mut Editor, address: RecipeId, lanes: Lanewise, stored: Option<RecipeId>) -> RecipeId {
        let (base, indices, scale) = match editor.plan[address].kind {
            Kind::Indexed(scale) => (editor.plan[address].operands[0], editor.plan[address].operands[1], scale),
            _ if editor.type_of(address).is_vector() => (address, editor.index(0), 1),
            _ => (address, editor.constant(Type::I32, 0), 1),
        };
        let indices = editor.broadcast(indices, self.vf);
        lanes.add(editor, [Op::Gather(lanes.access, scale), Op::Scatter(lanes.access, scale)], &[base, indices], stored)
    }
}

impl Lanewise {
    /// Adds the load or the store.
    fn add(
        self,
        editor: &mut Editor,
        [load, store]: [Op; 2],
        address: &[RecipeId],
        stored: Option<RecipeId>,
    ) -> RecipeId {
        let (op, ty) = if stored.is_some() { (store, Type::VOID) } else { (load, self.ty) };
        let mut recipe = Recipe {
            mask: self.mask,
            length: self.length,
            flags: self.flags,
            ..Recipe::new(Kind::Op(op), ty, address)
        };
        recipe.operands.extend(stored);
        editor.add(recipe)
    }
}

/// The members may be of different alias classes, and only some may read past an exit.
fn group_access(editor: &Editor, group: &Group, own: Access) -> Access {
    // Nothing is known any more of a load that has turned out to be unused.
    let access = |&member: &RecipeId| editor.plan.recipes.get(member).and_then(|recipe| recipe.op()?.access());
    let members = group.members.iter().flatten().map(|member| access(member).unwrap_or(Access::aligned(own.align)));
    members.fold(own, |all, member| Access {
        align: all.align.min(member.align),
        class: if all.class == member.class && !group.members.contains(&None) { all.class } else { 0 },
        kind: if member.kind == AccessKind::Plain { all.kind } else { member.kind },
        never_faults: false,
    })
}

fn interleave(editor: &mut Editor, values: &[RecipeId]) -> RecipeId {
    let ty = editor.type_of(values[0]);
    if values.len() == 1 {
        values[0]
    } else {
        editor.emit(Op::Interleave, ty.with_lanes(ty.lanes.times(values.len() as u32)), values)
    }
}

/// A compressing store or an expanding load, which touches one element for each active lane.
fn packed(editor: &mut Editor, address: RecipeId, lanes: Lanewise, stored: Option<RecipeId>) -> RecipeId {
    let (pointer, active) = (editor.plan[address].operands[0], lanes.mask.expect("a packed access is conditional"));
    let count = editor.emit(Op::CountLanes, editor.index_type(), &[active]);
    let front = Lanewise { mask: Some(editor.emit(Op::FirstLanes, editor.type_of(active), &[count])), ..lanes };
    let stored = stored.map(|value| editor.emit(Op::Compress, lanes.ty, &[value, active]));
    let moved = front.add(editor, [Op::Load(lanes.access), Op::Store(lanes.access)], &[pointer], stored);
    if stored.is_some() { moved } else { editor.emit(Op::Expand, lanes.ty, &[moved, active]) }
}
