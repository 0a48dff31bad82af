//! Counts of what the random loops have reached.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use itertools::Itertools;
use vplan_core::ir::Op;

use crate::{Program, Subject};

/// For each heading and name, the number of loops in which it came up.
#[derive(Clone, Debug, Default)]
pub struct Coverage(BTreeMap<&'static str, BTreeMap<String, u64>>);

impl Coverage {
    /// How often `name` came up under `heading`.
    pub fn count(&self, heading: &str, name: &str) -> u64 {
        self.0.get(heading).and_then(|counts| counts.get(name)).copied().unwrap_or(0)
    }

    /// The names that came up under `heading`, each with its count.
    pub fn counts(&self, heading: &str) -> impl Iterator<Item = (&str, u64)> {
        self.0.get(heading).into_iter().flatten().map(|(name, count)| (&name[..], *count))
    }

    pub(crate) fn add<N: ToString>(&mut self, heading: &'static str, names: impl IntoIterator<Item = N>) {
        let counts = self.0.entry(heading).or_default();
        for name in names.into_iter().map(|name| name.to_string()).collect::<BTreeSet<_>>() {
            *counts.entry(name).or_default() += 1;
        }
    }

    pub(crate) fn add_subject(&mut self, program: &Program, subject: &Subject) {
        self.add("totals", ["loops"]);
        self.add("shapes", &program.shapes);
        let chosen = subject.reports.iter().flat_map(|report| &report.schedules).filter(|schedule| schedule.is_chosen);
        let steps = chosen.flat_map(|schedule| &schedule.steps).map(|(step, _)| format!("{step:?}"));
        self.add("steps", steps.filter_map(|step| Some(step.split('(').next()?.to_owned())));
        let declined = subject.reports.iter().filter_map(|report| report.outcome.as_ref().err());
        self.add("reasons to decline", declined.map(|declined| declined.reason.code()));
        let Some(stage) = subject.main_stage() else { return };
        self.add("totals", ["loops vectorized"]);
        self.add("shapes vectorized", &program.shapes);
        self.add("targets", [subject.target.name()]);
        self.add("main loops", [format!("VF {}", stage.vf), format!("UF {}", stage.uf), stage.tail.name().into()]);
        for plan in subject.plans() {
            let code = &plan.code.function;
            let instructions = code.blocks.iter().flat_map(|block| &block.instructions).map(|&value| &code[value]);
            let names = instructions.map(|instruction| match &instruction.op {
                Op::Shuffle(_) | Op::Slice(_) | Op::VectorLength(_) => {
                    instruction.op.to_string().chars().take_while(|letter| !".<".contains(*letter)).collect()
                }
                op if instruction.length.is_some() => format!("{op} with a length"),
                op if instruction.mask.is_some() => format!("{op} with a mask"),
                op => op.to_string(),
            });
            self.add("operations", names);
        }
        let forms = subject.lowered.blocks.iter().flatten().map(|selected| &selected.form.mnemonic);
        self.add("forms", forms.filter(|mnemonic| !mnemonic.is_empty()));
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(heading, counts)| {
            let entries = counts.iter().map(|(name, count)| format!("{name} {count}"));
            writeln!(out, "{heading} ({}): {}\n", counts.len(), entries.format(", "))
        })
    }
}
