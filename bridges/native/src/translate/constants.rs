//! Values that no instruction defines: constants, symbols and stack slots.
//!
//! The allocator cannot make a value again where it is needed, so this decides for it. A loop gets its constants in
//! registers, set before it starts, while it has registers to spare. Any other use reads the pool directly if its
//! instruction can, and else makes the value on the spot.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::ir::{Op, Scalar, Symbol, Value};
use vplan_lowering::Lowered;

use super::survey::bank;
use super::{Result, Translate, Translator, kind_of, lane_bits};
use crate::program::{Kind, Label, Link, Register};
use crate::{Destination, Reason};

/// What tells one constant from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Value(Value),
    /// One that only an instruction set's own sequences need: its kind, and its bits.
    Derived(u8, u128),
}

/// Where a register that holds a constant can be used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Loop(usize),
    /// In one block, up to its next call.
    Stretch(u32),
}

/// The constants that are in registers.
pub(super) struct Constants {
    held: FxHashMap<Key, (Scope, Register)>,
    /// A row per loop: the block on its one entering edge.
    pub preheaders: Vec<Option<Label>>,
    /// A row per loop: the general and vector registers that its constants take.
    hoisted: Vec<[usize; 2]>,
    stretch: u32,
}

impl Constants {
    pub fn new(lowered: &Lowered) -> Self {
        let loops = lowered.cfg.loops.len();
        Self { held: FxHashMap::default(), preheaders: vec![None; loops], hoisted: vec![[0; 2]; loops], stretch: 0 }
    }

    /// Forgets the constants that were made on the spot.
    pub fn end_stretch(&mut self) {
        self.stretch += 1;
    }
}

impl<'a, M: Translate> Translator<'a, M> {
    /// A register that holds `value`, and may be shared with other uses.
    pub fn constant(&mut self, value: Value) -> Result<Register> {
        self.shared(Key::Value(value), kind_of(self.type_of(value)), |this| M::materialize(this, value))
    }

    /// The same for what `make` makes. That may run ahead of the loop, so it must read no other shared constant.
    pub fn shared(
        &mut self,
        key: Key,
        kind: Kind,
        make: impl FnOnce(&mut Self) -> Result<Register>,
    ) -> Result<Register> {
        if let Some(register) = self.held(key) {
            return Ok(register);
        }
        let (scope, register) = if let Some((id, preheader)) = self.loop_with_room_for(kind) {
            let label = std::mem::replace(&mut self.label, preheader);
            let register = make(self)?;
            self.label = label;
            bank(kind.class()).inspect(|&bank| self.constants.hoisted[id][bank] += 1);
            (Scope::Loop(id), register)
        } else {
            (Scope::Stretch(self.constants.stretch), make(self)?)
        };
        self.constants.held.insert(key, (scope, register));
        Ok(register)
    }

    /// Whether a register for the constant `value` would have to be filled on the spot.
    pub fn lacks_register(&self, value: Value) -> bool {
        self.held(Key::Value(value)).is_none() && self.loop_with_room_for(kind_of(self.type_of(value))).is_none()
    }

    /// How code finds `symbol`.
    pub fn link_to(&mut self, symbol: &'a std::sync::Arc<Symbol>) -> Result<Link> {
        let number = self.symbol(&symbol.name, || symbol.clone());
        match (&symbol.contents, self.destination) {
            (Some(_), _) => Ok(Link::Contents(number)),
            (None, Destination::Object) => Ok(Link::AddressOf(number)),
            (None, Destination::Loaded) => Err(Reason::Unresolved(symbol.name.clone())),
        }
    }

    fn held(&self, key: Key) -> Option<Register> {
        let &(scope, register) = self.constants.held.get(&key)?;
        let is_visible = match scope {
            Scope::Loop(id) => self.lowered.cfg.innermost_loop(self.block) == Some(id),
            Scope::Stretch(stretch) => stretch == self.constants.stretch,
        };
        is_visible.then_some(register)
    }

    /// The loop at hand and its preheader, if it can spare a register of `kind`.
    fn loop_with_room_for(&self, kind: Kind) -> Option<(usize, Label)> {
        let id = self.lowered.cfg.innermost_loop(self.block)?;
        let has_room = bank(kind.class()).is_none_or(|bank| {
            let busy = self.survey.pressures[id][bank].saturating_add(self.constants.hoisted[id][bank]);
            busy < M::spare_registers(self.features)[bank]
        });
        Some((id, self.constants.preheaders[id].filter(|_| has_room)?))
    }

    /// The bytes of a vector register that holds the constant `value` over and over.
    pub fn image(&self, value: Value) -> SmallVec<[u8; 64]> {
        let (op, ty) = (&self.function[value].op, self.type_of(value));
        let lane_bytes = lane_bits(ty) as usize / 8;
        let mut image = SmallVec::new();
        for lane in 0..kind_of(ty).bytes() as usize / lane_bytes {
            let bits = lane_of(op, lane);
            let bits = if matches!(ty.element, Scalar::Mask(_)) { (bits & 1).wrapping_neg() } else { bits };
            image.extend_from_slice(&bits.to_le_bytes()[..lane_bytes]);
        }
        image
    }
}

/// The bits of a lane of a constant, whose lanes repeat.
pub(crate) fn lane_of(constant: &Op, lane: usize) -> u64 {
    match constant {
        Op::Const(bits) => *bits,
        Op::ConstLanes(lanes) => lanes[lane % lanes.len()],
        _ => 0,
    }
}
