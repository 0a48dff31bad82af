//! Checks the invariants of a function's reachable blocks:
//!
//! - every block, value and origin that is named exists;
//! - a value floats or stands in exactly one place, which dominates its uses;
//! - every operation follows its [type rule](super::typing);
//! - an edge passes what its target takes, and none leads to the entry.

use itertools::Itertools;
use smallvec::SmallVec;

use super::cfg::Cfg;
use super::typing::{self, TypeError};
use super::*;

/// A broken invariant, and where. Blocks and values are numbered as the function prints them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in {block}, at {}: {problem}", .value.map_or("its end".into(), |value| value.to_string()))]
pub struct VerifyError {
    /// The block at fault.
    pub block: Block,
    /// The parameter or instruction at fault; without one, the terminator is.
    pub value: Option<Value>,
    /// What is wrong there.
    pub problem: Problem,
}

/// A way for a function to be malformed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each has its message")]
pub enum Problem {
    #[error("there is no value {0}")]
    UnknownValue(Value),
    #[error("no edge can lead to {0}")]
    BadTarget(Block),
    #[error("its origin is not among the function's sources")]
    UnknownOrigin,
    #[error("the parameters and their facts differ in number")]
    FactCount,
    #[error("it stands in two places")]
    PlacedTwice,
    #[error("`{0}` cannot stand here")]
    Misplaced(Op),
    #[error("{0} is not defined on every path to this use")]
    NotDominated(Value),
    #[error("`{op}` makes {ty} from ({}); {error}", .inputs.iter().format(", "))]
    IllTyped { op: Op, ty: Type, inputs: Vec<Type>, error: TypeError },
    #[error("it passes ({}) where ({}) is taken", .passed.iter().format(", "), .taken.iter().format(", "))]
    Mismatch { passed: Vec<Type>, taken: Vec<Type> },
    #[error("a switch needs an integer, cases that differ, and one edge more than cases")]
    BadSwitch,
}

/// Finds the first broken invariant of `function`.
pub fn verify(function: &Function) -> Result<(), VerifyError> {
    let locate = |block, value| move |problem| VerifyError { block, value, problem };
    if function.facts.len() != function.parameters().len() {
        return Err(locate(Block::ENTRY, None)(Problem::FactCount));
    }
    for block in function.block_ids() {
        check_targets(function, block).map_err(locate(block, None))?;
    }
    let cfg = Cfg::of(function);
    let mut verifier = Verifier { function, cfg: &cfg, homes: vec![None; function.values.len()] };
    // In this order a definition that dominates a use is seen before it.
    for &block in &cfg.order {
        let data = &function[block];
        for (place, &value) in data.parameters.iter().chain(&data.instructions).enumerate() {
            verifier.define(block, value, place < data.parameters.len()).map_err(locate(block, Some(value)))?;
        }
        verifier.check_terminator(block).map_err(locate(block, None))?;
    }
    Ok(())
}

fn check_targets(function: &Function, block: Block) -> Result<(), Problem> {
    let mut targets = function[block].terminator.edges().iter().map(|edge| edge.target);
    let bad = targets.find(|&target| target == Block::ENTRY || target.index() >= function.blocks.len());
    bad.map_or(Ok(()), |target| Err(Problem::BadTarget(target)))
}

struct Verifier<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// The block of each value seen so far.
    homes: Vec<Option<Block>>,
}

impl<'a> Verifier<'a> {
    fn row(&self, value: Value) -> Result<&'a Instruction, Problem> {
        self.function.values.get(value.index()).ok_or(Problem::UnknownValue(value))
    }

    fn define(&mut self, block: Block, value: Value, is_parameter: bool) -> Result<(), Problem> {
        let instruction = self.row(value)?;
        let op = &instruction.op;
        let stray_slot = matches!(op, Op::StackSlot(_)) && block != Block::ENTRY;
        if op.floats() || stray_slot || is_parameter != (*op == Op::Parameter) {
            return Err(Problem::Misplaced(op.clone()));
        }
        if instruction.origin.0 as usize >= self.function.sources.len() {
            return Err(Problem::UnknownOrigin);
        }
        instruction.inputs().try_for_each(|input| self.check_use(block, input))?;
        self.check_types(instruction)?;
        self.homes[value.index()].replace(block).map_or(Ok(()), |_| Err(Problem::PlacedTwice))
    }

    fn check_use(&self, block: Block, value: Value) -> Result<(), Problem> {
        let instruction = self.row(value)?;
        match self.homes[value.index()] {
            Some(home) if self.cfg.dominates(home, block) => Ok(()),
            None if instruction.op.floats() && instruction.inputs().next().is_none() => self.check_types(instruction),
            _ => Err(Problem::NotDominated(value)),
        }
    }

    fn check_types(&self, instruction: &Instruction) -> Result<(), Problem> {
        let Instruction { op, ty, operands, mask, length, flags: _, origin: _ } = instruction;
        let (type_of, bits) = (|value: Value| self.function[value].ty, self.function.pointer_bits);
        let types: SmallVec<[Type; 4]> = operands.iter().copied().map(type_of).collect();
        typing::check(op, *ty, &types, bits)
            .and_then(|()| typing::check_predication(op, *ty, &types, mask.map(type_of), length.map(type_of), bits))
            .and_then(|()| self.check_definitions(instruction))
            .map_err(|error| {
                let inputs = instruction.inputs().map(type_of).collect();
                Problem::IllTyped { op: op.clone(), ty: *ty, inputs, error }
            })
    }

    /// The two rules that look past an operand's type.
    fn check_definitions(&self, instruction: &Instruction) -> Result<(), TypeError> {
        let definition = |place: usize| &self.function[instruction.operands[place]].op;
        let (holds, expected) = match instruction.op {
            Op::Insert => (
                matches!(definition(2), Op::Const(lane) if *lane < instruction.ty.lanes.min.into()),
                "a constant lane that the vector has",
            ),
            Op::Field(field) => (
                matches!(definition(0), Op::Call(callee) if callee.results.get(usize::from(field)) == Some(&instruction.ty)),
                "the type of that result of the call",
            ),
            _ => return Ok(()),
        };
        if holds { Ok(()) } else { Err(TypeError { expected }) }
    }

    fn check_terminator(&self, block: Block) -> Result<(), Problem> {
        let terminator = &self.function[block].terminator;
        terminator.inputs().try_for_each(|input| self.check_use(block, input))?;
        for edge in terminator.edges() {
            let parameters = self.function[edge.target].parameters.iter();
            let taken: SmallVec<[Type; 8]> =
                parameters.map(|&value| Ok(self.row(value)?.ty)).try_collect::<_, _, Problem>()?;
            self.check_passed(&edge.arguments, &taken)?;
        }
        match terminator {
            Terminator::Branch(condition, _) => self.check_passed(&[*condition], &[Type::BOOL]),
            Terminator::Return(values) => self.check_passed(values, &self.function.results),
            Terminator::Switch(value, cases, edges) => {
                let ty = self.function[*value].ty;
                let fits = ty.is_int() && !ty.is_vector() && edges.len() == cases.len() + 1;
                if fits && cases.iter().all_unique() { Ok(()) } else { Err(Problem::BadSwitch) }
            }
            Terminator::Jump(_) | Terminator::Leave(..) | Terminator::Trap(..) | Terminator::Unreachable => Ok(()),
        }
    }

    fn check_passed(&self, values: &[Value], taken: &[Type]) -> Result<(), Problem> {
        let passed = values.iter().map(|&value| self.function[value].ty);
        if passed.clone().eq(taken.iter().copied()) {
            return Ok(());
        }
        Err(Problem::Mismatch { passed: passed.collect(), taken: taken.to_vec() })
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn diamond() -> Function {
        let mut function = Function::new("diamond", 64);
        function.results = vec![Type::I32];
        let [condition, x] = [Type::BOOL, Type::I32].map(|ty| function.add_parameter(ty, Facts::default()));
        let [then, join] = [(); 2].map(|()| function.add_block());
        let result = function.add_block_parameter(join, Type::I32);
        let next = Cursor::new(&mut function, then).binary_constant(BinaryOp::Add, x, u64::MAX);
        function[next].flags = Flags::NO_SIGNED_WRAP;
        function[Block::ENTRY].terminator = Terminator::Branch(condition, [Edge::new(then, []), Edge::new(join, [x])]);
        function[then].terminator = Terminator::Jump(Edge::new(join, [next]));
        function[join].terminator = Terminator::Return(vec![result]);
        function
    }

    const NEXT: Value = Value(4);

    #[test]
    fn a_sound_function_passes() {
        let text = "function diamond(%0: i1, %1: i32) -> i32 {\n  branch %0, b1, b2(%1)\n\
            b1:\n  %4 = add nsw i32 %1, -1\n  jump b2(%4)\nb2(%2: i32):\n  return %2\n}\n";
        assert_eq!((verify(&diamond()), &diamond().to_string()[..]), (Ok(()), text));
    }

    #[rstest]
    #[case(|f: &mut Function| f[Block(2)].terminator = Terminator::Return(vec![NEXT]), "in b2, at its end: %4 is not defined")]
    #[case(|f: &mut Function| f[NEXT].operands[0] = NEXT, "in b1, at %4: %4 is not defined")]
    #[case(|f: &mut Function| f[NEXT].operands[0] = Value(99), "in b1, at %4: there is no value %99")]
    #[case(|f: &mut Function| f[NEXT].operands[0] = Value(0), "in b1, at %4: `add` makes i32 from (i1, i32); expected")]
    #[case(|f: &mut Function| f[NEXT].mask = Some(Value(0)), "a mask only on a vector memory access")]
    #[case(|f: &mut Function| f[Value(3)].op = Op::Const(1 << 32), "bits that fit the type")]
    #[case(|f: &mut Function| f[Block(1)].instructions.push(NEXT), "it stands in two places")]
    #[case(|f: &mut Function| f[Block(1)].instructions.push(Value(3)), "`const` cannot stand here")]
    #[case(|f: &mut Function| f[Block(1)].terminator.edges_mut()[0].arguments.clear(), "it passes () where (i32) is taken")]
    #[case(|f: &mut Function| f[Block(1)].terminator.edges_mut()[0].target = Block(7), "no edge can lead to b7")]
    #[case(|f: &mut Function| f.results.clear(), "in b2, at its end: it passes (i32) where () is taken")]
    fn each_fault_is_named_with_its_place(#[case] damage: fn(&mut Function), #[case] expected: &str) {
        let mut function = diamond();
        damage(&mut function);
        let message = verify(&function).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}\n{function}");
    }
}
