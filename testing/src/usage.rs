//! How a function uses the memory behind each of its parameters.

use vplan_core::ir::{Function, Object, Op, Type, Value};

/// The accesses through one pointer, or through several that share an object.
#[derive(Clone, Default)]
pub(crate) struct Usage {
    types: Vec<Type>,
    /// Their alias classes, in order.
    classes: Vec<u16>,
    is_exclusive: bool,
    is_global: bool,
}

impl Usage {
    /// A row per parameter.
    pub fn of_parameters(function: &Function) -> Vec<Self> {
        let mut sources: Vec<Vec<Value>> = function.values.iter().map(|row| row.operands.to_vec()).collect();
        for edge in function.blocks.iter().flat_map(|block| block.terminator.edges()) {
            for (parameter, &argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
                sources[parameter.index()].push(argument);
            }
        }
        let accesses = function.values.iter().filter_map(|row| match row.op {
            Op::Load(access) => Some((row.operands[0], row.ty, access.class)),
            Op::Store(access) => Some((row.operands[0], function[row.operands[1]].ty, access.class)),
            Op::Call(_) => Some((*row.operands.first()?, Type::I8, 0)),
            _ => None,
        });
        let (mut pending, mut seen) = (accesses.collect::<Vec<_>>(), vec![Vec::new(); function.values.len()]);
        while let Some((pointer, ty, class)) = pending.pop() {
            if function[pointer].ty.is_pointer() && !seen[pointer.index()].contains(&(ty, class)) {
                seen[pointer.index()].push((ty, class));
                pending.extend(sources[pointer.index()].iter().map(|&source| (source, ty, class)));
            }
        }
        let usage = |(parameter, facts): (&Value, &vplan_core::ir::Facts)| {
            let (types, mut classes): (Vec<_>, Vec<_>) = seen[parameter.index()].iter().copied().unzip();
            classes.retain(|&class| class != 0);
            classes.sort_unstable();
            classes.dedup();
            let is_exclusive = matches!(facts.object, Object::Exclusive(_));
            Self { types, classes, is_exclusive, is_global: matches!(facts.object, Object::Global(_)) }
        };
        function.parameters().iter().zip(&function.facts).map(usage).collect()
    }

    /// The widest type, rounded up to a whole one.
    pub fn widest(&self) -> Option<Type> {
        let ty = *self.types.iter().max_by_key(|ty| ty.bits())?;
        Some(if ty.is_int() { ty.with_bits(ty.bits().next_power_of_two().max(8)) } else { ty })
    }

    /// Whether floats share the bytes with another type.
    pub fn is_mixed(&self) -> bool {
        self.types.iter().any(|float| float.is_float() && self.types.iter().any(|other| other != float))
    }

    pub fn may_alias(&self) -> bool {
        !self.types.is_empty() && !self.is_exclusive
    }

    /// Goes by whether tags differ, not by what the reader has concluded from them.
    pub fn can_share_with(&self, other: &Self) -> bool {
        let tags_agree = self.classes.is_empty() || other.classes.is_empty() || self.classes == other.classes;
        other.may_alias() && tags_agree && !(self.is_global && other.is_global)
    }

    pub fn add(&mut self, other: Self) {
        self.types.extend(other.types);
        self.is_global |= other.is_global;
        if self.classes.is_empty() {
            self.classes = other.classes;
        }
    }
}
