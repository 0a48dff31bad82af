//! Values of the module that cross into lifted code or out of it, where they may be held in words of other types.

use itertools::Itertools;
use vplan_core::ir::{Emit, Type};

use super::{Printed, Printer};
use crate::lift::Held;
use crate::syntax::TypeId;

/// The label of a block, and the values that it passes.
pub type Passed<'p> = (&'p str, &'p [Printed]);

impl Printer<'_, '_> {
    /// A value of the module as the words that hold it, which take their types from `types`.
    pub fn import_words(&mut self, text: String, from: TypeId, types: &mut impl Iterator<Item = Type>) -> Vec<Printed> {
        let held = Held::of(&self.context.module.types, from);
        let Some(Held::Wide(bits)) = held else {
            let import = |ty| {
                let value = self.import(text.clone(), from, ty);
                // LLVM would spread a 16-bit float as such, and then fail on a target that has no such vectors.
                if held.is_some() { self.hide_origin(value) } else { value }
            };
            return types.take(1).map(import).collect();
        };
        // Each word is frozen by itself later, which must not bring bits above the width.
        let whole = self.named(format_args!("freeze i{bits} {text}"));
        let upper = self.named(format_args!("lshr i{bits} {whole}, 64"));
        let word = |(source, ty)| self.define(ty, format_args!("trunc i{bits} {source} to i64"));
        [whole, upper].into_iter().zip(types).map(word).collect()
    }

    /// Begins a block by defining `values` from the words that each of `edges` passes.
    pub fn merge(&mut self, values: &[(String, TypeId)], edges: &[Passed]) {
        let (types, mut places, mut later) = (&self.context.module.types, 0.., Vec::new());
        for (name, ty) in values {
            let (held, spelled) = (Held::of(types, *ty), types.spell(*ty));
            let Some((_, passed)) = edges.first() else {
                self.line(format_args!("{name} = freeze {spelled} poison"));
                continue;
            };
            let mut phi = |printer: &mut Self, suffix: &str| {
                let place = places.next().unwrap_or_default();
                let own = printer.spell(printer.type_of(passed[place]));
                let entries = edges.iter().map(|(from, passed)| format!("[ {}, {from} ]", printer.bare(passed[place])));
                let (entries, suffix) = (entries.format(", ").to_string(), if own == spelled { "" } else { suffix });
                printer.line(format_args!("{name}{suffix} = phi {own} {entries}"));
                own
            };
            if let Some(Held::Wide(_)) = held {
                for word in [".low", ".high"] {
                    phi(self, word);
                    later.push(format!("{name}{word}.wide = zext i64 {name}{word} to {spelled}"));
                }
                later.push(format!("{name}.upper = shl {spelled} {name}.high.wide, 64"));
                later.push(format!("{name} = or {spelled} {name}.upper, {name}.low.wide"));
            } else if let own = phi(self, ".raw")
                && own != spelled
            {
                later.push(format!("{name} = bitcast {own} {name}.raw to {spelled}"));
            }
        }
        later.iter().for_each(|line| self.line(format_args!("{line}")));
    }
}
