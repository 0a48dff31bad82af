//! Loops explained for a terminal.

use std::fmt::{self, Write};

use itertools::Itertools;
use vplan::{Candidate, Price, Schedule};

use super::{Listing, Loop};
use crate::cli::diagnostic::{Severity, Sources, printable};

pub(super) fn render(loops: &[Loop], listings: &[Listing]) -> Result<String, fmt::Error> {
    let (mut out, mut sources) = (String::new(), Sources::default());
    for Loop { remark, plans } in loops {
        writeln!(out, "{}", sources.remark(remark, Severity::Remark))?;
        if !remark.schedules().is_empty() {
            schedules(&mut out, remark.schedules())?;
        }
        if !remark.candidates().is_empty() {
            candidates(&mut out, remark.candidates())?;
        }
        for plan in plans {
            writeln!(out, "after {}:\n{plan}\n", plan.pass())?;
        }
        if let Some(price) = remark.price() {
            forms(&mut out, price)?;
        }
    }
    for Listing { function, code } in listings {
        match code {
            Ok(code) => writeln!(out, "machine code of `{}`:\n{code}", printable(function))?,
            Err(error) => writeln!(out, "no machine code for `{}`: {}\n", printable(function), error.message())?,
        }
    }
    let vectorized = loops.iter().filter(|each| each.remark.declined().is_none()).count();
    writeln!(out, "vectorized {vectorized} of {} loops", loops.len())?;
    Ok(out)
}

fn schedules(out: &mut String, schedules: &[Schedule]) -> fmt::Result {
    let row = |schedule: &Schedule| {
        let mark = if schedule.is_chosen() { "*" } else { "" };
        [mark.to_owned(), format!("{:.2}", schedule.gain()), printable(&schedule.to_string())]
    };
    table(out, ["", "gain", "schedule of the nest"], schedules.iter().map(row))
}

fn candidates(out: &mut String, candidates: &[Candidate]) -> fmt::Result {
    let row = |candidate: &Candidate| {
        let mark = if candidate.is_chosen() { "*" } else { "" };
        let cycles = format!("{:.3}", candidate.cycles_per_element());
        [mark.to_owned(), candidate.to_string(), cycles, candidate.bottleneck().to_owned()]
    };
    table(out, ["", "candidate", "cycles/element", "bottleneck"], candidates.iter().map(row))
}

fn forms(out: &mut String, price: &Price) -> fmt::Result {
    writeln!(out, "one iteration takes {:.2} cycles, bound by {}", price.cycles(), price.bottleneck())?;
    writeln!(out, "pressure: {}", price.pressure().map(|(units, cycles)| format!("{units} {cycles:.2}")).join(", "))?;
    table(out, super::page::FORM_COLUMNS, price.forms().iter().map(super::page::form_row))
}

/// Writes aligned columns, leaving out those that are empty.
fn table<const N: usize>(out: &mut String, heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> fmt::Result {
    let rows: Vec<_> = [heading.map(str::to_owned)].into_iter().chain(rows).collect();
    let is_used = |&column: &usize| rows[1..].iter().any(|row| !row[column].is_empty());
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let columns: Vec<_> = (0..N).filter(is_used).map(|column| (column, width(column))).collect();
    for row in &rows {
        let line: String = columns.iter().map(|&(column, width)| format!("  {:<width$}", row[column])).collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(out)
}
