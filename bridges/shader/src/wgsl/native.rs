//! The operations that a plan holds as calls, kept as naga has them so that they can be written again.

use naga::proc::TypeResolution;
use naga::{AtomicFunction, Expression, GatherMode, GlobalVariable, Handle, ImageQuery, SampleLevel, Statement};

/// One of naga's operations. The call's operands are those of each [`Operand`] in turn, and its results are the
/// leaves of the result.
#[derive(Clone, Debug)]
pub struct Native {
    /// The operation, whose handles to expressions mean nothing.
    pub node: Node,
    /// In the order of [`Node::operands`].
    pub operands: Vec<Operand>,
    pub result: Option<TypeResolution>,
}

#[derive(Clone, Debug)]
pub enum Node {
    Expression(Expression),
    /// With the expression that stands for its result, if it has one.
    Statement(Statement, Option<Expression>),
}

#[derive(Clone, Debug)]
pub enum Operand {
    /// A texture or a sampler, which takes no operand of the call.
    Resource(Handle<GlobalVariable>),
    /// Takes an operand for each leaf.
    Value(TypeResolution),
    /// Takes two operands, whose sum is the offset in bytes.
    Pointer(Route),
}

/// The way from a variable to a place in it. With the offset in bytes it gives back every index, so the variable
/// keeps its type.
#[derive(Clone, Debug)]
pub struct Route {
    pub root: Root,
    pub steps: Vec<Step>,
    /// The bytes that the fixed steps add up to.
    pub fixed_bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    Global(Handle<GlobalVariable>),
    /// A variable of a function, by its object's number and its type.
    Local(usize, Handle<naga::Type>),
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// To the part with this index.
    Fixed(u32),
    /// To one of the parts that are `stride` bytes apart, up to the index `last`.
    Varying { stride: u32, last: u32 },
}

/// A handle for the places of a [`Node`] that are yet to be filled.
pub fn placeholder() -> Handle<Expression> {
    naga::Arena::new().append(Expression::FunctionArgument(0), naga::Span::UNDEFINED)
}

type Handles<'a> = Vec<&'a mut Handle<Expression>>;

impl Node {
    /// The handles of its operands.
    pub fn operands(&mut self) -> Handles<'_> {
        match self {
            Self::Expression(expression) => expression_operands(expression),
            Self::Statement(statement, _) => statement_operands(statement),
        }
    }

    /// The handle of a statement's result.
    pub fn result(&mut self) -> Option<&mut Handle<Expression>> {
        match self {
            Self::Statement(Statement::Atomic { result, .. }, _) => result.as_mut(),
            Self::Statement(
                Statement::WorkGroupUniformLoad { result, .. }
                | Statement::SubgroupBallot { result, .. }
                | Statement::SubgroupGather { result, .. }
                | Statement::SubgroupCollectiveOperation { result, .. }
                | Statement::SubgroupBallotFindBit { result, .. },
                _,
            ) => Some(result),
            _ => None,
        }
    }
}

fn handles<'a, const N: usize, const M: usize>(
    always: [&'a mut Handle<Expression>; N],
    sometimes: [Option<&'a mut Handle<Expression>>; M],
) -> Handles<'a> {
    always.into_iter().chain(sometimes.into_iter().flatten()).collect()
}

fn expression_operands(expression: &mut Expression) -> Handles<'_> {
    match expression {
        Expression::Load { pointer: only }
        | Expression::ArrayLength(only)
        | Expression::Derivative { expr: only, .. } => {
            vec![only]
        }
        Expression::Math { arg, arg1, arg2, arg3, .. } => handles([arg], [arg1, arg2, arg3].map(Option::as_mut)),
        Expression::ImageSample { image, sampler, coordinate, array_index, offset, level, depth_ref, .. } => {
            let (first, second) = match level {
                SampleLevel::Auto | SampleLevel::Zero => (None, None),
                SampleLevel::Exact(only) | SampleLevel::Bias(only) => (Some(only), None),
                SampleLevel::Gradient { x, y } => (Some(x), Some(y)),
            };
            handles(
                [image, sampler, coordinate],
                [array_index.as_mut(), offset.as_mut(), depth_ref.as_mut(), first, second],
            )
        }
        Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
            handles([image, coordinate], [array_index, sample, level].map(Option::as_mut))
        }
        Expression::ImageQuery { image, query: ImageQuery::Size { level } } => handles([image], [level.as_mut()]),
        Expression::ImageQuery { image, .. } => vec![image],
        Expression::Override(_) => Vec::new(),
        _ => unreachable!("{expression:?} is lifted, or refused"),
    }
}

fn statement_operands(statement: &mut Statement) -> Handles<'_> {
    match statement {
        Statement::Kill | Statement::ControlBarrier(_) | Statement::MemoryBarrier(_) => Vec::new(),
        Statement::Return { value: only } | Statement::SubgroupBallot { predicate: only, .. } => {
            only.iter_mut().collect()
        }
        Statement::Store { pointer, value } => vec![pointer, value],
        Statement::Atomic { pointer, value, fun: AtomicFunction::Exchange { compare }, .. } => {
            handles([pointer, value], [compare.as_mut()])
        }
        Statement::Atomic { pointer, value, .. } => vec![pointer, value],
        Statement::ImageStore { image, coordinate, array_index, value }
        | Statement::ImageAtomic { image, coordinate, array_index, value, .. } => {
            handles([image, coordinate, value], [array_index.as_mut()])
        }
        Statement::SubgroupGather { mode, argument, .. } => match mode {
            GatherMode::BroadcastFirst | GatherMode::QuadSwap(_) => vec![argument],
            GatherMode::Broadcast(lane)
            | GatherMode::Shuffle(lane)
            | GatherMode::ShuffleDown(lane)
            | GatherMode::ShuffleUp(lane)
            | GatherMode::ShuffleXor(lane)
            | GatherMode::QuadBroadcast(lane) => vec![argument, lane],
        },
        Statement::WorkGroupUniformLoad { pointer: only, .. }
        | Statement::SubgroupCollectiveOperation { argument: only, .. }
        | Statement::SubgroupBallotFindBit { argument: only, .. } => vec![only],
        _ => unreachable!("{statement:?} is lifted, or refused"),
    }
}
