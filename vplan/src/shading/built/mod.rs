//! Makes a shader body of a function from the builder.
//!
//! Scalar parameters are inputs, slices are storage buffers of unstated size, and the result is an output. A GPU
//! does not stop at a failed check, so the checks go: an access is taken to be in bounds, and a divisor not zero.
//!
//! Blocks are written in order, each under a flag that says whether control has come to it. Where no other flag
//! can be set the condition is known, and [`Structure`] turns small branches into selects.

mod operation;

use super::{Body, Input, Interface, Intrinsic, Structure};
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Edge, Effects, Emit, Facts, Function, Op, Origin, Terminator, Type};
use crate::plan::{Plan, RecipeId};

/// The most values and blocks of a function. Each branch copies a row for each.
const SIZE_LIMIT: usize = 8192;

/// Something in a function that no shader can do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a shader cannot have {what}")]
pub struct NotAShader {
    what: String,
    /// Where it is.
    pub origin: Origin,
}

type Result<T = ()> = std::result::Result<T, NotAShader>;

impl Body {
    /// The body that does what `function` does.
    ///
    /// # Errors
    /// If it computes with anything but booleans and numbers of 32 bits, or calls, or has raw pointers.
    pub fn of_function(function: &Function) -> Result<Self> {
        if function.values.len() + function.blocks.len() > SIZE_LIMIT {
            return Err(NotAShader { what: format!("more than {SIZE_LIMIT} operations"), origin: Origin::NONE });
        }
        let mut converter = Converter {
            function,
            cfg: Cfg::of(function),
            code: Structure::new(Plan::new(Type::I32)),
            interface: Interface { sources: function.sources.to_vec(), ..Interface::default() },
            calls: Vec::new(),
            state: Vec::new(),
        };
        converter.start();
        converter.sequence(None)?;
        let results = converter.state[converter.end() + 1..].to_vec();
        if !results.is_empty() {
            let output =
                converter.interface.declare("output".into(), Intrinsic::Output, Effects::OBSERVABLE, Vec::new());
            converter.code.edit().emit(output, Type::VOID, &results);
        }
        Ok(Self { plan: converter.code.finish(), interface: converter.interface })
    }
}

struct Converter<'a> {
    function: &'a Function,
    cfg: Cfg,
    code: Structure,
    interface: Interface,
    /// The loads and stores that have been declared.
    calls: Vec<(Intrinsic, Op)>,
    /// A row for each value, then a flag for each block and one for the end, then the results.
    state: Vec<RecipeId>,
}

fn is_held(ty: Type) -> bool {
    [Type::BOOL, Type::I32, Type::F32].contains(&ty)
}

impl Converter<'_> {
    fn flag(&self, block: Block) -> usize {
        self.function.values.len() + block.index()
    }

    fn end(&self) -> usize {
        self.function.values.len() + self.function.blocks.len()
    }

    fn start(&mut self) {
        let (function, mut editor) = (self.function, self.code.edit());
        let row = |ty| if is_held(ty) { ty } else { Type::I32 };
        self.state.extend(function.values.iter().map(|value| editor.emit(Op::Poison, row(value.ty), &[])));
        self.state.extend((0..=function.blocks.len()).map(|place| editor.constant(Type::BOOL, (place == 0).into())));
        self.state.extend(function.results.iter().map(|&ty| editor.emit(Op::Poison, row(ty), &[])));
        for &parameter in function.parameters() {
            let input = self.code.plan.add_input(row(function[parameter].ty), Facts::default());
            self.code.plan[input].origin = function[parameter].origin;
            self.interface.inputs.push(if is_held(function[parameter].ty) { Input::Given } else { Input::Uniform });
            self.state[parameter.index()] = input;
        }
    }

    /// Writes the blocks of one loop, or those outside all loops, and the loops directly among them.
    fn sequence(&mut self, within: Option<usize>) -> Result {
        for block in self.cfg.order.clone() {
            let home = self.cfg.innermost_loop(block);
            let inner =
                home.filter(|&inner| self.cfg.loops[inner].header == block && self.cfg.loops[inner].parent == within);
            if (home == within || inner.is_some()) && self.code.is_reachable() {
                self.when_reached(block, |converter| match inner {
                    Some(inner) => converter.repeat(inner),
                    None => converter.block(block),
                })?;
            }
        }
        Ok(())
    }

    fn when_reached(&mut self, block: Block, write: impl FnOnce(&mut Self) -> Result) -> Result {
        let (flag, never) = (self.flag(block), self.code.edit().constant(Type::BOOL, 0));
        let (condition, flags) =
            (std::mem::replace(&mut self.state[flag], never), self.flag(Block::ENTRY)..=self.end());
        if condition == never {
            return Ok(());
        } else if self.state[flags.clone()].iter().all(|&other| other == never) {
            return write(self);
        }
        let before = self.state.clone();
        self.code.open_arm();
        self.state[flags].fill(never);
        write(self)?;
        let then = self.code.close_arm(self.state.clone());
        self.code.open_arm();
        let otherwise = self.code.close_arm(before.clone());
        self.state = self.code.join(condition, then, otherwise).unwrap_or(before);
        Ok(())
    }

    fn repeat(&mut self, inner: usize) -> Result {
        let (before, flags) = (self.state.clone(), self.flag(Block::ENTRY)..=self.end());
        let (header, always) = (self.flag(self.cfg.loops[inner].header), self.code.edit().constant(Type::BOOL, 1));
        let phis = self.code.open_loop(&before);
        self.state.clone_from(&phis);
        self.state[flags.clone()].copy_from_slice(&before[flags]);
        self.state[header] = always;
        self.sequence(Some(inner))?;
        self.state = self.code.close_loop(&phis, &self.state).unwrap_or(before);
        // Control may be on its way out of the loop around this one, too.
        let Some(outer) = self.cfg.loops[inner].parent else { return Ok(()) };
        let beyond =
            self.function.block_ids().filter(|&block| !self.cfg.contains(outer, block)).map(|block| self.flag(block));
        for flag in beyond.collect::<Vec<_>>() {
            if self.code.is_reachable() {
                self.code.leave_if(self.state[flag], self.state.clone());
                self.state[flag] = self.code.edit().constant(Type::BOOL, 0);
            }
        }
        Ok(())
    }

    fn block(&mut self, block: Block) -> Result {
        let function = self.function;
        function[block].instructions.iter().try_for_each(|&value| self.instruction(value))?;
        let always = self.code.edit().constant(Type::BOOL, 1);
        let fails =
            |edge: &Edge| matches!(function[edge.target].terminator, Terminator::Trap(..) | Terminator::Unreachable);
        match &function[block].terminator {
            Terminator::Jump(edge) => self.follow(block, edge, always),
            Terminator::Branch(_, [edge, other] | [other, edge]) if fails(other) => self.follow(block, edge, always),
            Terminator::Branch(condition, [then, otherwise]) => {
                let condition = self.value(*condition)?;
                let mut ways = [(then, condition), (otherwise, self.code.edit().not(condition))];
                ways.sort_by_key(|(edge, _)| !self.leaves(block, edge));
                let [(first, condition), (second, rest)] = ways;
                self.follow(block, first, condition)?;
                self.follow(block, second, if self.leaves(block, first) { always } else { rest })
            }
            Terminator::Return(values) => {
                let end = self.end();
                self.state[end] = always;
                values
                    .iter()
                    .zip(end + 1..)
                    .try_for_each(|(&value, row)| self.value(value).map(|value| self.state[row] = value))
            }
            _ => Err(NotAShader { what: "a check that always fails".into(), origin: function[block].origin }),
        }
    }

    fn leaves(&self, block: Block, edge: &Edge) -> bool {
        self.cfg.innermost_loop(block).is_some_and(|home| !self.cfg.contains(home, edge.target))
    }

    /// Takes `edge` from `block` if `condition` holds.
    fn follow(&mut self, block: Block, edge: &Edge, condition: RecipeId) -> Result {
        if !self.code.is_reachable() {
            return Ok(());
        }
        let (leaves, always) = (self.leaves(block, edge), self.code.edit().constant(Type::BOOL, 1));
        let (mut state, taken) = (self.state.clone(), if leaves { always } else { condition });
        for (&parameter, &argument) in self.function[edge.target].parameters.iter().zip(&edge.arguments) {
            let argument = self.value(argument)?;
            state[parameter.index()] = self.code.choose(taken, argument, state[parameter.index()]);
        }
        let flag = self.flag(edge.target);
        state[flag] = self.code.edit().either(state[flag], taken);
        if leaves {
            self.code.leave_if(condition, state)
        } else {
            self.state = state
        }
        Ok(())
    }
}
