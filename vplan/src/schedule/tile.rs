//! Tiles: a loop runs once for each strip of the one in it, so that what all its iterations read stays in a cache.
//!
//! It is legal where an interchange is. A strip is as wide as the cache allows for the sizes of the run.

use super::{Role, Schedule};
use crate::ir::*;

impl Schedule<'_> {
    pub(super) fn tile(&mut self, id: usize, room: u32, unit: u32) -> Option<()> {
        let (outer, inner, child) = self.perfect_pair(id)?;
        let needs = self.may_permute(id, child)?;
        let bytes = self.references(child).iter().map(|each| each.subscript.bytes as u64).max()?;
        let granule = (u64::from(unit) / bytes).max(1).next_power_of_two();
        let deepest = self.within(child).find(|&each| !self.role(each).is_remainder);
        let size = deepest.map_or(1.0, |each| self.role(each).size);
        let height =
            deepest.and_then(|each| self.counted(each)).map(|each| each.end).filter(|&end| self.precedes(end, id));

        let function = &mut self.function;
        let mut cursor = Cursor::new(function, outer.preheader);
        let height = height.map_or(cursor.index(size as u64), |height| cursor.unary(UnaryOp::Freeze, height));
        let (width, zero) = (strip_width(&mut cursor, u64::from(room) / bytes, height, granule), cursor.index(0));
        let [header, latch] = [(); 2].map(|()| function.add_block());
        let start = function.add_block_parameter(header, Type::I64);
        function[header].origin = function[inner.header].origin;
        function[header].terminator =
            Terminator::Jump(std::mem::replace(outer.entry(function), Edge::new(header, [zero])));
        let mut cursor = Cursor::new(function, header);
        let reach = cursor.binary(BinaryOp::Add, start, width);
        let end = cursor.binary(BinaryOp::UMin, reach, inner.end);
        inner.entry(function).arguments[inner.place] = start;
        inner.count(function, 1, end);
        let exit = std::mem::replace(outer.exit(function), Edge::new(latch, []));
        let goes_on = Cursor::new(function, latch).compare(Predicate::ULT, end, inner.end);
        function[latch].terminator = Terminator::Branch(goes_on, [Edge::new(header, [end]), exit]);

        let span = ((room as f32 / size) as u64 / bytes / granule).max(1) * granule;
        let role = self.role(child);
        self.roles.insert(header, Role { span: span.max(2) as u32, trips: 1.0, takes_lanes: false, ..role });
        self.role_mut(inner.header).size = role.size.min(span as f32);
        self.rely_on(&needs);
        Some(())
    }
}

/// The greatest multiple of `granule`, but at least one, of which `height` rows have at most `elements`.
fn strip_width(cursor: &mut Cursor, elements: u64, height: Value, granule: u64) -> Value {
    let (elements, height) = (cursor.index(elements), cursor.binary_constant(BinaryOp::UMax, height, 1));
    let fitting = cursor.binary(BinaryOp::UDiv, elements, height);
    let whole = cursor.binary_constant(BinaryOp::And, fitting, granule.wrapping_neg());
    cursor.binary_constant(BinaryOp::UMax, whole, granule)
}
