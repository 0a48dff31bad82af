//! The sizes and alignments that `target datalayout` gives to types.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::memo::Memo;
use super::{Shape, TypeId, Types};
use crate::limits;

/// How a type lies in memory.
#[derive(Debug, Default)]
pub struct Layout {
    /// The distance between two in an array.
    pub size: u64,
    pub align: u64,
    /// Where each field of a struct starts.
    pub offsets: Vec<u64>,
}

#[derive(Debug)]
pub struct DataLayout {
    pub big_endian: bool,
    /// Whether a pointer has bits that address arithmetic leaves alone.
    pub has_fat_pointers: bool,
    /// The bits and alignment of a pointer in each address space.
    pointers: BTreeMap<u32, (u32, u64)>,
    /// By the letter of the kind of type and its bits.
    alignments: BTreeMap<(char, u64), u64>,
    known: Memo<TypeId, Option<Arc<Layout>>>,
}

impl Default for DataLayout {
    fn default() -> Self {
        let integers = [(1, 1), (8, 1), (16, 2), (32, 4), (64, 4)].map(|(bits, align)| (('i', bits), align));
        Self {
            big_endian: false,
            has_fat_pointers: false,
            pointers: [(0, (64, 8))].into(),
            alignments: integers.into(),
            known: Memo::default(),
        }
    }
}

impl DataLayout {
    pub fn parse(specification: &str) -> Option<Self> {
        let mut layout = Self::default();
        for item in specification.split('-').filter(|item| !item.is_empty() && !item.starts_with("ni")) {
            let (letter, rest) = item.split_at_checked(1)?;
            let mut numbers = rest.split(':').map(|number| number.parse::<u32>().ok());
            let (first, second, third) = (numbers.next().flatten(), numbers.next().flatten(), numbers.next().flatten());
            let bytes = |bits: u32| u64::from(bits / 8).max(1);
            match letter {
                "E" => layout.big_endian = true,
                "p" => {
                    layout.pointers.insert(first.unwrap_or(0), (second?, bytes(third?)));
                    let index_bits = numbers.nth(1).flatten();
                    layout.has_fat_pointers |= first.unwrap_or(0) == 0 && index_bits.or(second) != second;
                }
                "i" | "f" | "v" => _ = layout.alignments.insert((item.chars().next()?, first?.into()), bytes(second?)),
                _ => {}
            }
        }
        Some(layout)
    }

    pub fn pointer_bits(&self) -> u32 {
        self.pointers[&0].0
    }

    /// The layout of `ty`, unless it has no fixed size.
    pub fn of(&self, types: &Types, ty: TypeId) -> Option<Arc<Layout>> {
        self.at_depth(types, ty, 0)
    }

    fn at_depth(&self, types: &Types, ty: TypeId, depth: u32) -> Option<Arc<Layout>> {
        self.known.get(ty, || (depth < limits::NESTING).then(|| self.compute(types, ty, depth + 1))?.map(Arc::new))
    }

    fn pointer(&self, space: u32) -> (u32, u64) {
        *self.pointers.get(&space).unwrap_or(&self.pointers[&0])
    }

    fn compute(&self, types: &Types, ty: TypeId, depth: u32) -> Option<Layout> {
        let plain = |bits: u64, align: Option<&u64>| {
            let align = align.copied().or(bits.div_ceil(8).checked_next_power_of_two())?;
            Some(Layout { size: bits.div_ceil(8).checked_next_multiple_of(align)?, align, offsets: Vec::new() })
        };
        match *types.shape(ty) {
            Shape::Int(bits) => {
                // An integer that is not listed takes after the next wider one, or else the widest.
                let wider = self.alignments.range(('i', bits.into())..=('i', u64::MAX)).next();
                let listed = wider.or_else(|| self.alignments.range(..=('i', u64::MAX)).next_back());
                plain(bits.into(), listed.map(|(_, align)| align))
            }
            Shape::Float(_, bits) => plain(bits.into(), self.alignments.get(&('f', bits.into()))),
            Shape::Pointer { space, .. } => plain(self.pointer(space).0.into(), Some(&self.pointer(space).1)),
            Shape::Vector { count, scalable: false, element } => {
                let lane = match *types.shape(element) {
                    Shape::Int(bits) | Shape::Float(_, bits) => bits,
                    Shape::Pointer { space, .. } => self.pointer(space).0,
                    _ => return None,
                };
                let bits = count.checked_mul(lane.into())?;
                plain(bits, self.alignments.get(&('v', bits)))
            }
            Shape::Array(count, element) => {
                let element = self.at_depth(types, element, depth)?;
                Some(Layout { size: element.size.checked_mul(count)?, align: element.align, offsets: Vec::new() })
            }
            Shape::Struct { ref fields, packed } => {
                let mut layout = Layout { align: 1, ..Layout::default() };
                for &field in fields {
                    let field = self.at_depth(types, field, depth)?;
                    let align = if packed { 1 } else { field.align };
                    let offset = layout.size.checked_next_multiple_of(align)?;
                    layout.offsets.push(offset);
                    (layout.size, layout.align) = (offset.checked_add(field.size)?, layout.align.max(align));
                }
                Some(Layout { size: layout.size.checked_next_multiple_of(layout.align)?, ..layout })
            }
            Shape::Void | Shape::Vector { .. } | Shape::Named(_) | Shape::Function { .. } | Shape::Other(_) => None,
        }
    }
}
