//! Runs a shader's plan for one invocation, by the IR's own meaning of each operation.

use vplan_core::ir::{Emit, Flags, Op, Type, eval};
use vplan_core::plan::{Kind, Plan, RecipeId, RecipeMap, RegionId};
use vplan_core::shading::{Interface, Intrinsic, MemoryOp, operation_of};

/// What can be seen of a run.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// The object, the offset and the values of each store.
    pub stores: Vec<(usize, u32, Vec<u64>)>,
    pub outputs: Vec<u64>,
}

/// The word at `offset` in every object, whatever has been stored: the offset itself.
fn word_at(offset: u32) -> u64 {
    offset.into()
}

pub fn evaluate(plan: &Plan, interface: &Interface, inputs: &[u64]) -> Trace {
    let mut machine = Machine { plan, interface, inputs, values: RecipeMap::new(), trace: Trace::default() };
    machine.region(plan.root);
    machine.trace
}

struct Machine<'a> {
    plan: &'a Plan,
    interface: &'a Interface,
    inputs: &'a [u64],
    values: RecipeMap<u64>,
    trace: Trace,
}

impl Machine<'_> {
    /// Returns the break that it was left by, if any.
    fn region(&mut self, region: RegionId) -> Option<RecipeId> {
        let (plan, mut way) = (self.plan, 0);
        for &id in &plan[region].recipes {
            let operand = |place: usize| self.value(plan[id].operands[place]);
            match plan[id].kind {
                Kind::If(arms) => {
                    way = usize::from(operand(0) == 0);
                    if let Some(exit) = self.region(arms[way]) {
                        return Some(exit);
                    }
                }
                Kind::Loop(body) => way = self.repeat(body),
                Kind::Break if operand(0) != 0 => return Some(id),
                Kind::Break | Kind::Phi(_) => {}
                Kind::Merge => _ = self.values.insert(id, operand(way)),
                _ => {
                    let value = self.operation(id);
                    self.values.insert(id, value);
                }
            }
        }
        None
    }

    fn repeat(&mut self, body: RegionId) -> usize {
        for round in 0..1000 {
            let carried = |&phi: &RecipeId| (phi, self.value(self.plan[phi].operands[round.min(1)]));
            let carried: Vec<_> = self.plan.phis(body).iter().map(carried).collect();
            self.values.extend(carried);
            if let Some(exit) = self.region(body) {
                return self.plan.breaks(body).iter().position(|&other| other == exit).unwrap();
            }
        }
        panic!("a loop does not end")
    }

    fn operation(&mut self, id: RecipeId) -> u64 {
        let plan = self.plan;
        let bits: Vec<u64> = plan[id].operands.iter().map(|&operand| self.value(operand)).collect();
        let offset = || (bits[0] + bits[1]) as u32;
        match self.interface.intrinsic(plan, id) {
            Some(Intrinsic::Memory(MemoryOp::Load, _)) => return word_at(offset()),
            Some(Intrinsic::Memory(MemoryOp::Store, object)) => {
                self.trace.stores.push((object, offset(), bits[2..].into()))
            }
            Some(Intrinsic::Output) => self.trace.outputs = bits,
            Some(other) => panic!("{other:?} needs a GPU"),
            None => {
                let operands: Vec<_> =
                    plan[id].operands.iter().zip(bits).map(|(&id, bits)| (plan[id].ty, bits)).collect();
                return Numbers
                    .append(operation_of(plan, id).unwrap().clone(), plan[id].ty, &operands, Flags::empty())
                    .1;
            }
        }
        0
    }

    fn value(&self, id: RecipeId) -> u64 {
        match self.plan[id].kind {
            Kind::Input(place) => self.inputs[place as usize],
            Kind::Op(Op::Const(bits)) => bits,
            Kind::Op(Op::Poison) => 1,
            _ => self.values[id],
        }
    }
}

/// A graph in which a value is its bits, so that to expand an operation is to run it.
struct Numbers;

impl Emit for Numbers {
    type Value = (Type, u64);

    fn index_type(&self) -> Type {
        Type::I32
    }

    fn type_of(&self, value: Self::Value) -> Type {
        value.0
    }

    fn definition(&self, _: Self::Value) -> Option<(&Op, &[Self::Value])> {
        None
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[Self::Value], _: Flags) -> Self::Value {
        if let Op::Const(bits) = op {
            return (ty, bits);
        }
        let lanes: Vec<u64> = operands.iter().map(|operand| operand.1).collect();
        op.expand(self, ty, operands)
            .unwrap_or_else(|| (ty, eval::lane(&op, operands[0].0.element, ty.element, &lanes).unwrap().unwrap()))
    }
}
