//! Interleaved accesses that one instruction executes: `ld2` to `ld4`, RISC-V's segments, and their stores.
//!
//! In legal code a group is a wide `Load` that only `Deinterleave`s read, or the `Store` of an `Interleave`. Its mask
//! is an `Interleave` of copies and its length a product. In LLVM IR it is the target's intrinsic, since LLVM 22
//! misses some masked groups on RISC-V and aborts on them for SVE.

use smallvec::SmallVec;
use vplan_core::ir::BinaryOp::Mul;
use vplan_core::ir::*;
use vplan_costmodel::Family;

use super::text::{Names, typed};
use crate::legalize::Legalizer;
use crate::{Encoding, Form, Operand, Selected, Site, Size, Spelling, WriteLines};

/// The number of members, if `instruction` is a group's access, by member or wide.
pub fn factor(instruction: &Instruction) -> Option<u8> {
    if let AccessKind::Members(factor) = instruction.op.access()?.kind { Some(factor) } else { None }
}

/// One architecture's forms for groups. No table holds them, since only [`place`] may use them.
pub struct GroupForms {
    /// The load and the store of each factor from 2.
    accesses: Vec<[Form; 2]>,
    member: Form,
    interleave: Form,
}

impl GroupForms {
    /// `write` spells the load, the store, and taking a member from what that load defines.
    pub fn new(size: Size, most: u8, mnemonics: impl Fn(u8) -> [String; 2], write: [WriteLines; 3]) -> Self {
        use Family::*;
        let form = |name: String, op, families, write| Form {
            llvm: Spelling::Lines(write),
            ..Form::new(name, op, size, families)
        };
        let accesses = (2..=most).map(|factor| {
            let (loading, storing): (&[Family], &[Family]) = match factor {
                2 => (&[Load2], &[Store2]),
                3 => (&[Load3], &[Store3]),
                4 => (&[Load4], &[Store4]),
                5 => (&[Load3, Load2], &[Store3, Store2]),
                6 => (&[Load3, Load3], &[Store3, Store3]),
                7 => (&[Load4, Load3], &[Store4, Store3]),
                _ => (&[Load4, Load4], &[Store4, Store4]),
            };
            let ([load, store], access) = (mnemonics(factor), Access::aligned(1));
            [form(load, Op::Load(access), loading, write[0]), form(store, Op::Store(access), storing, write[1])]
        });
        Self {
            accesses: accesses.collect(),
            member: form(String::new(), Op::Deinterleave { factor: 2, member: 0 }, &[], write[2]),
            interleave: form(String::new(), Op::Interleave, &[], |_, _, _| Vec::new()),
        }
    }

    /// The same for a target that has machine code for them.
    pub fn encoded(mut self, encoding: Encoding) -> Self {
        self.accesses.iter_mut().flatten().chain([&mut self.member]).for_each(|form| form.encoding = encoding.clone());
        self
    }
}

/// Adds the wide access for a group whose members the target takes as they are.
pub fn place(graph: &mut Legalizer, group: &Instruction, factor: u8, forms: &'static GroupForms) -> Option<Value> {
    let (access, member) = (group.op.access()?, graph.accessed_type(group));
    let widened = |ty: Type| ty.with_lanes(ty.lanes.times(factor.into()));
    let interleave = |graph: &mut Legalizer, parts: &[Value]| {
        let whole = Instruction::new(Op::Interleave, widened(graph.type_of(parts[0])), parts);
        graph.place(whole, &forms.interleave)
    };
    let mut wide = Instruction::new(Op::Load(access), widened(member), &group.operands[..1]);
    wide.mask = group.mask.map(|mask| interleave(graph, &SmallVec::<[Value; 8]>::from_elem(mask, factor.into())));
    if let Some(length) = group.length {
        let times = graph.index(factor.into());
        wide.length = Some(graph.try_form(Op::Binary(Mul), graph.index_type(), &[length, times])?);
    }
    let [load, store] = &forms.accesses[usize::from(factor) - 2];
    if group.ty == Type::VOID {
        wide.operands.push(interleave(graph, &group.operands[2..]));
        return Some(graph.place(Instruction { op: Op::Store(access), ty: Type::VOID, ..wide }, store));
    }
    let (loaded, place) = (graph.place(wide, load), graph.as_constant(group.operands[2])? as u8);
    Some(graph.place(Instruction::new(Op::Deinterleave { factor, member: place }, member, &[loaded]), &forms.member))
}

/// A wide access that [`place`] made, by member.
pub struct Group<'a> {
    pub pointer: Value,
    pub member: Type,
    pub factor: u32,
    /// Empty for a load.
    pub stored: &'a [Value],
    pub mask: Option<Value>,
    pub length: Option<Value>,
}

impl<'a> Group<'a> {
    pub fn of(site: &Site<'a>) -> Self {
        let Instruction { ty, operands, mask, length, .. } = site.instruction;
        let wide = operands.get(1).map_or(*ty, |&stored| site.function[stored].ty);
        let factor = factor(site.instruction).map_or(1, u32::from);
        let inner = |wide: Value| site.function[wide].operands[0];
        Self {
            pointer: operands[0],
            member: wide.with_lanes(wide.lanes.over(factor)),
            factor,
            stored: operands.get(1).map_or(&[], |&stored| &site.function[stored].operands),
            mask: mask.map(inner),
            length: length.map(inner),
        }
    }

    /// The stored members, each after its type.
    pub fn arguments(&self, site: &Site, names: Names) -> Vec<String> {
        self.stored.iter().map(|&value| typed(site, names, value)).collect()
    }
}

/// `selected` with the operands and sizes of one member, if it is a group's access.
pub fn reselect(site: &Site, selected: &Selected) -> Option<Selected> {
    factor(site.instruction)?;
    let group = Group::of(site);
    let values = group.stored.iter().copied().chain(group.mask).chain(group.length);
    let operands = selected.operands[..1].iter().copied().chain(values.map(Operand::Value)).collect();
    let classes = selected.form.families.iter().map(|&family| site.target.class(family, group.member)).collect();
    Some(Selected { operands, classes, write_mask: None, ..selected.clone() })
}

/// The factor of the group that a `Deinterleave` reads, and the place of its member.
pub fn member_of(site: &Site) -> (u32, u8) {
    let Op::Deinterleave { factor, member } = site.instruction.op else { unreachable!("only a member has this form") };
    (factor.into(), member)
}
