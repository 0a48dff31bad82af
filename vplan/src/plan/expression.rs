//! A bundle of recipes that counts as one.

use smallvec::SmallVec;

use crate::ir::{Emit, Flags, Op, Type};

/// The members of an expression recipe. Running them in order is all that it means; the last one's value is its.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expression {
    /// What dumps call this kind of bundle.
    pub name: &'static str,
    /// The one operation that does the same, if the target has it.
    pub whole: Option<Op>,
    /// The recipe's operands, as [`Op::Parameter`]s, and then the operations.
    pub members: Vec<Member>,
}

/// One member of an [`Expression`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// What it does.
    pub op: Op,
    /// The type of its value.
    pub ty: Type,
    /// Earlier members, by place.
    pub operands: SmallVec<[usize; 3]>,
}

impl Expression {
    /// An expression with operands of these types and no operations yet. [`Emit`] adds them.
    pub fn new(name: &'static str, operands: impl IntoIterator<Item = Type>) -> Self {
        let parameter = |ty| Member { op: Op::Parameter, ty, operands: SmallVec::new() };
        Self { name, whole: None, members: operands.into_iter().map(parameter).collect() }
    }

    /// The expression whose members are the expansion of the compound `whole`, which has its first operand's type.
    pub fn expanding(name: &'static str, whole: &Op, operands: &[Type]) -> Self {
        let mut expression = Self { whole: Some(whole.clone()), ..Self::new(name, operands.iter().copied()) };
        whole.expand(&mut expression, operands[0], &(0..operands.len()).collect::<SmallVec<[usize; 3]>>());
        expression
    }

    /// Puts the members back, each through `emit`, and returns the last one's value.
    pub fn decompose<V: Copy>(&self, operands: &[V], mut emit: impl FnMut(&Member, &[V]) -> V) -> V {
        let mut values: SmallVec<[V; 8]> = SmallVec::from_slice(operands);
        for member in &self.members[operands.len()..] {
            let operands: SmallVec<[V; 3]> = member.operands.iter().map(|&place| values[place]).collect();
            values.push(emit(member, &operands));
        }
        values[values.len() - 1]
    }
}

impl Emit for Expression {
    type Value = usize;

    fn index_type(&self) -> Type {
        Type::I64
    }

    fn type_of(&self, value: usize) -> Type {
        self.members[value].ty
    }

    fn definition(&self, value: usize) -> Option<(&Op, &[usize])> {
        Some((&self.members[value].op, &self.members[value].operands))
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[usize], _: Flags) -> usize {
        self.members.push(Member { op, ty, operands: SmallVec::from_slice(operands) });
        self.members.len() - 1
    }
}
