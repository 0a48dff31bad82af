//! Lifts whole functions.

use vplan_core::ir::{Function, Source, Terminator, Type};

use super::call::{extension, follows_c_convention, is_passed_specially};
use super::{Context, Fields, Held, Lifted, Lifter};
use crate::syntax::token::readable;
use crate::syntax::{Definition, Global, Local, Module};
use crate::{LiftError, Obstacle};

impl<'a> Module<'a> {
    /// Lifts the function called `name`. Its loops are left as they are written, and its code is not cleaned.
    pub fn lift(&self, name: &str) -> Result<Function, LiftError> {
        self.lift_whole(name, false)
    }

    fn lift_whole(&self, name: &str, inlines_math: bool) -> Result<Function, LiftError> {
        let missing =
            || LiftError { line: 1, instruction: name.into(), obstacle: Obstacle::NoSuchFunction(name.into()) };
        let definition = self.definition(name).ok_or_else(missing)?;
        let (cfg, span) = (definition.cfg(), definition.signature.span);
        let in_signature =
            |obstacle| LiftError { line: self.line(span.start), instruction: self.slice(span).into(), obstacle };
        let mut lifter =
            Lifter::new(Context { module: self, definition, cfg: &cfg, inlines_math }, None).map_err(in_signature)?;
        lifter.signature().map_err(in_signature)?;
        let blocks = lifter.bodies(&cfg.order)?;
        for &from in &cfg.order {
            lifter.function[blocks[&from]].terminator =
                lifter.terminator(from, |lifter, to| lifter.edge(from, to, &blocks))?;
        }
        let repeated = cfg.order.iter().copied().filter(|&block| cfg.innermost_loop(block).is_some());
        lifter.function.unordered_classes = lifter.classes.unordered_pairs(lifter.context, repeated);
        Ok(lifter.function)
    }

    /// The same for a function that C is to call, which gives back the address of a result that goes in memory.
    pub fn lift_for_object(&self, name: &str, inlines_math: bool) -> Result<Function, LiftError> {
        let mut function = self.lift_whole(name, inlines_math)?;
        let mut parameters = self.definition(name).into_iter().flat_map(|definition| &definition.signature.parameters);
        if let Some(place) = parameters.position(|(_, attributes)| attributes.has("sret")) {
            let address = function.parameters()[place];
            function.results = vec![Type::PTR];
            for block in &mut function.blocks {
                if let Terminator::Return(values) = &mut block.terminator {
                    *values = vec![address];
                }
            }
        }
        Ok(function)
    }

    /// Whether the function called `name` takes or returns a 16-bit float or a wide integer, which it is lifted to do
    /// in values of other types.
    pub fn passes_words(&self, name: &str) -> bool {
        self.definition(name).is_some_and(|Definition { signature, .. }| {
            let mut types = signature.parameters.iter().map(|&(ty, _)| ty).chain([signature.result]);
            types.any(|ty| Held::of(&self.types, ty).is_some())
        })
    }

    /// The value of a string attribute, such as `target-cpu`, on the function called `name`.
    pub fn function_attribute(&self, name: &str, key: &str) -> Option<&'a str> {
        self.expand(&self.definition(name)?.signature.attributes).get(&format!("\"{key}\""))
    }

    pub(crate) fn definition(&self, name: &str) -> Option<&Definition<'a>> {
        match self.globals.get(name) {
            Some(Global::Defined(row)) => Some(&self.definitions[*row]),
            _ => self.definitions.iter().find(|definition| readable(definition.signature.name) == name),
        }
    }
}

impl Lifter<'_> {
    fn signature(&mut self) -> Lifted<()> {
        let signature = &self.context.definition.signature;
        let is_special = signature.parameters.iter().any(|(_, attributes)| is_passed_specially(attributes));
        if signature.variadic || is_special || !follows_c_convention(&signature.attributes) {
            return Err(Obstacle::Feature("a variadic function, or one with a special calling convention,"));
        }
        for (local, (ty, _)) in (0..).map(Local).zip(&signature.parameters) {
            let (types, facts) = (
                self.argument_types(*ty, self.function.parameters())?,
                self.objects.parameter_facts(self.context, local),
            );
            let origin = self.function.add_source(Source { name: Some(self.context.name(local)), ..Source::default() });
            let passed: Fields = types.into_iter().map(|ty| self.function.add_parameter(ty, facts)).collect();
            passed.iter().for_each(|&value| self.function[value].origin = origin);
            let words = self.received(*ty, passed);
            self.values.insert(local, words);
        }
        self.function.results = self.passed_types(signature.result)?;
        self.function.result_extension = extension(&signature.attributes);
        Ok(())
    }
}
