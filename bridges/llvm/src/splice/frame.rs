//! The new blocks that go in front of one loop's header.

use itertools::Itertools;
use vplan_core::ir::{Handover, Op};
use vplan_costmodel::Target;

use super::{Route, Routes};
use crate::lift::LiveIn;
use crate::syntax::TypeId;
use crate::write::{Additions, Leave, Printed, Printer};

impl<'m> Routes<'_, 'm> {
    /// The text of the blocks, or an operation that LLVM cannot spell.
    pub(super) fn frame(
        &self,
        route: &Route<'_, 'm>,
        target: &Target,
        additions: &mut Additions,
    ) -> Result<String, Op> {
        let (splice, mut printer) = (route.splice, Printer::new(self.context, additions, &route.prefix));
        let parameters = self.entry(route, &mut printer);
        let inputs = printer.inputs(&splice.lifted, &parameters, &splice.inputs, &splice.lowered.function);
        let leaves = printer.body((&splice.lowered, target), &splice.lifted, &inputs, &route.name("entry"));

        let header = self.context.cfg.loops[splice.lifted.id].header;
        let phis = self.context.definition.phis(header).filter_map(|phi| phi.result.zip(phi.ty));
        let resumed = phis.map(|(local, ty)| (route.name(format_args!("resume{}", local.0)), ty)).collect_vec();
        self.hand_over(&mut printer, Handover::Resume, &leaves, &resumed, &self.block_name(header));
        if let Some(finish) = splice.lifted.finish {
            let values = splice.lifted.exits[finish].values.keys();
            let types = values.filter_map(|&local| Some((local, self.context.definition.local(local).ty?)));
            let finished = types.map(|(local, ty)| (route.name(format_args!("finish{}", local.0)), ty)).collect_vec();
            self.hand_over(&mut printer, Handover::Finish, &leaves, &finished, &route.name("join"));
            self.join(route, &mut printer);
        }
        printer.unspellable.map_or(Ok(printer.text + "\n"), Err)
    }

    /// Begins the block where the edges into the loop meet, and returns what the lifted loop's parameters stand for.
    fn entry(&self, route: &Route<'_, 'm>, printer: &mut Printer) -> Vec<Printed> {
        let (context, lifted) = (self.context, &route.splice.lifted);
        let header = context.cfg.loops[lifted.id].header;
        printer.label(&route.name("entry"));
        let spell = |(place, live_in): (usize, &LiveIn)| match live_in {
            LiveIn::Operand(operand) => {
                let defined = operand.local().and_then(|local| context.definition.local(local).ty);
                (self.spelled(operand, header, None), defined.unwrap_or(operand.ty))
            }
            LiveIn::Start(phi) => {
                let (name, ty) = (route.name(format_args!("start{place}")), phi.operands[0].ty);
                let entries = self.entries(header, phi, |from| self.enters(from, header)).join(" ], [ ");
                printer.line(format_args!("{name} = phi {} [ {entries} ]", context.module.types.spell(ty)));
                (name, ty)
            }
        };
        let spelled = lifted.live_ins.iter().enumerate().map(spell).collect_vec();
        let mut types = lifted.function.parameters().iter().map(|&parameter| lifted.function[parameter].ty);
        spelled.into_iter().flat_map(|(text, from)| printer.import_words(text, from, &mut types)).collect()
    }

    /// The block where one kind of way out of the vector code meets. It defines `values`, and goes on to `next`.
    fn hand_over(
        &self,
        printer: &mut Printer,
        handover: Handover,
        leaves: &[Leave],
        values: &[(String, TypeId)],
        next: &str,
    ) {
        let leaves = leaves.iter().filter(|leave| leave.0 == handover);
        printer.label(&printer.handover_label(handover));
        printer.merge(values, &leaves.map(|(_, from, passed)| (&from[..], &passed[..])).collect_vec());
        printer.line(format_args!("br label {next}"));
    }

    /// The block where vector code that has finished meets the exits of the scalar loop.
    fn join(&self, route: &Route<'_, 'm>, printer: &mut Printer) {
        let exits = route.joined.iter().map(|&exit| &route.splice.lifted.exits[exit]).collect_vec();
        let (join, finish) = (route.name("join"), route.name("finish"));
        let source = |place: usize| {
            if exits.len() == 1 { self.block_name(exits[0].from) } else { route.stops(place)[0].clone() }
        };
        // A switch may reach the exit by several cases, and then a phi has an entry for each.
        let edges = |place: usize| match exits[..] {
            [only] => self.context.definition.successors(only.from).filter(|&to| to == only.to).count(),
            _ => usize::from(place < exits.len()),
        };
        let places = || (0..exits.len()).flat_map(|place| std::iter::repeat_n(place, edges(place)));
        printer.label(&join);
        for &local in &route.carried {
            let value = |place: usize, name: String| {
                if exits[place].values.contains_key(&local) { name } else { "undef".into() }
            };
            let scalar = places()
                .map(|place| format!("[ {}, {} ]", value(place, self.local_name(local)), source(place)))
                .join(", ");
            let vector = value(0, route.name(format_args!("finish{}", local.0)));
            let ty = self
                .context
                .definition
                .local(local)
                .ty
                .map(|ty| self.context.module.types.spell(ty))
                .unwrap_or_default();
            printer.line(format_args!(
                "{} = phi {ty} [ {vector}, {finish} ], {scalar}",
                route.name(format_args!("out{}", local.0))
            ));
        }
        if let [only] = exits[..] {
            return printer.line(format_args!("br label {}", self.destination(only.from, only.to)));
        }
        let (way, ways) =
            (route.name("way"), places().map(|place| format!("[ {place}, {} ]", source(place))).join(", "));
        let cases = places().skip(1).map(|place| format!("i32 {place}, label {}", route.stops(place)[1])).join(" ");
        printer.line(format_args!("{way} = phi i32 [ 0, {finish} ], {ways}"));
        printer.line(format_args!("switch i32 {way}, label {} [ {cases} ]", route.stops(0)[1]));
        for (place, exit) in exits.iter().enumerate() {
            for (stop, next) in route.stops(place).iter().zip([join.clone(), self.destination(exit.from, exit.to)]) {
                printer.label(stop);
                printer.line(format_args!("br label {next}"));
            }
        }
    }
}
