//! The result of lowering.

use smallvec::SmallVec;
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::{Function, Value};
use vplan_costmodel::Class;

use crate::Form;

/// A function that a target can execute, and the instructions that do it.
///
/// Every vector fits a register. `<N x i1>` lives in a mask register, whose bits past `N` are arbitrary, and
/// `<N x maskW>` in a vector of `W`-bit lanes that are all ones or all zeros. Scalars keep their types. Constants and
/// symbols float: no instruction defines them, and each emitter makes them as it sees fit.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// The legal function. It has the blocks, edges and signature of the original.
    pub function: Function,
    /// Its control flow.
    pub cfg: Cfg,
    /// A row per value: its form, if it is an instruction in a block, even one that is folded into another.
    pub forms: Vec<Option<&'static Form>>,
    /// A row per block: what runs there, in order.
    pub blocks: Vec<Vec<Selected>>,
    /// A row per block, with a row per parameter: the original parameter that it is, or is a part of.
    pub parameter_origins: Vec<Vec<Value>>,
}

/// One use of a form.
#[derive(Clone, Debug)]
pub struct Selected {
    /// The row.
    pub form: &'static Form,
    /// The value that it defines.
    pub value: Value,
    /// The instruction that the form matched: `value`, unless that is a select that became the write mask.
    pub operation: Value,
    /// The operation's operands in their places, then its mask if that is a vector, then its length, then the form's
    /// control. A load's or store's first one is its address, and so is a gather's or scatter's.
    pub operands: SmallVec<[Operand; 4]>,
    /// The mask register under which it works.
    pub write_mask: Option<WriteMask>,
    /// The scalar boolean is read only by the next instruction, a select, or if there is none by the block's branch.
    /// A value with several such readers is selected once for each.
    pub in_flags: bool,
    /// What it costs.
    pub classes: SmallVec<[Class; 2]>,
}

/// An input of a selected instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A value in a register, or a constant.
    Value(Value),
    /// A number in the instruction.
    Immediate(i64),
    /// The bytes at an address.
    Memory {
        /// Where they are.
        address: Address,
        /// The instruction that accesses them: a folded load, or the operation itself.
        access: Value,
        /// One scalar is read into every lane.
        broadcast: bool,
    },
}

/// `base + index * scale + displacement`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// A pointer. Only a gather or scatter through a vector of pointers has none.
    pub base: Option<Value>,
    /// An index; for a gather or scatter, a vector of them.
    pub index: Option<Value>,
    /// 1, 2, 4 or 8.
    pub scale: u8,
    /// In bytes.
    pub displacement: i32,
}

/// A mask register that turns lanes off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriteMask {
    /// The mask.
    pub mask: Value,
    /// What the lanes that are off hold afterwards.
    pub inactive: Inactive,
}

/// What becomes of the lanes that a [`WriteMask`] turns off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inactive {
    /// They are cleared: x86's `{z}`.
    Zeroed,
    /// They keep this value's lanes, so the result takes its register.
    Merged(Value),
    /// The instruction itself says, as a store, a blend, a comparison or one that overwrites an input does.
    Implied,
}

impl Operand {
    /// The values that it reads from registers.
    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        match *self {
            Self::Value(value) => [Some(value), None],
            Self::Immediate(_) => [None, None],
            Self::Memory { address, .. } => [address.base, address.index],
        }
        .into_iter()
        .flatten()
    }
}

impl Selected {
    /// Every value that it reads from a register, constants included.
    pub fn inputs(&self) -> impl Iterator<Item = Value> + '_ {
        let merged = self.write_mask.and_then(|mask| match mask.inactive {
            Inactive::Merged(value) => Some(value),
            Inactive::Zeroed | Inactive::Implied => None,
        });
        self.operands.iter().flat_map(Operand::values).chain(self.write_mask.map(|mask| mask.mask)).chain(merged)
    }
}
