//! What the pictures show of a loop.

use itertools::Itertools;
use vplan::{Form, Price, Remark, Source};

use super::Loop;
use crate::cli::diagnostic::{guards_and_rivals, loop_name};
use crate::cli::picture::{Bar, Chart, Subject, Table};

pub(super) const FORM_COLUMNS: [&str; 6] = ["issues", "form", "classes", "units", "latency", "operation"];

pub(super) fn form_row(form: &Form) -> [String; 6] {
    let issues = form.issue_cycle().map(|cycle| cycle.to_string()).unwrap_or_default();
    [
        issues,
        form.mnemonic().into(),
        form.classes().join(" + "),
        form.units().into(),
        form.latency().to_string(),
        form.to_string(),
    ]
}

pub(super) fn subject<'a>(Loop { remark, plans }: &Loop<'a>) -> Subject<'a> {
    let (verdict, is_success) = match remark.declined() {
        Some(declined) => (format!("Stays scalar: {declined}"), false),
        None => (format!("Vectorized: {}", remark.stages().iter().format(", then ")), true),
    };
    Subject {
        title: loop_name(remark),
        verdict,
        is_success,
        notes: notes(remark),
        charts: [schedules(remark), Some(candidates(remark)), remark.price().map(pressure)]
            .into_iter()
            .flatten()
            .collect(),
        drawn: plans.clone(),
        passes: remark.passes().iter().collect(),
        table: remark.price().map(|price| Table {
            title: "Forms of the main loop",
            columns: &FORM_COLUMNS,
            rows: price.forms().iter().map(|form| form_row(form).into()).collect(),
        }),
    }
}

fn notes(remark: &Remark) -> Vec<String> {
    let describe = |source: &Source| {
        let name = source.name().map(|name| format!("%{name}"));
        name.into_iter().chain(source.location().map(ToString::to_string)).join(" at ")
    };
    let declined = remark.declined();
    let blocker = declined.and_then(|declined| declined.blocker()).map(describe).filter(|text| !text.is_empty());
    let notes = [
        Some(format!("CPU: {}", remark.target())),
        remark.source().location().map(|location| format!("Source: {location}")),
        blocker.map(|blocker| format!("In the way: {blocker}")),
        declined.and_then(|declined| declined.remedy()).map(|remedy| format!("To change that: {remedy}")),
    ];
    notes.into_iter().flatten().chain(guards_and_rivals(remark)).collect()
}

fn schedules(remark: &Remark) -> Option<Chart> {
    let bars = remark.schedules().iter().enumerate().map(|(place, schedule)| Bar {
        label: format!("schedule {}", place + 1),
        value: schedule.gain(),
        note: schedule.to_string(),
        stands_out: schedule.is_chosen(),
    });
    let title = "Schedules of the nest, in times as fast as scalar code".into();
    (!remark.schedules().is_empty()).then(|| Chart { title, bars: bars.collect() })
}

fn candidates(remark: &Remark) -> Chart {
    let bars = remark.candidates().iter().map(|candidate| Bar {
        label: candidate.to_string(),
        value: candidate.cycles_per_element(),
        note: candidate.bottleneck().to_owned(),
        stands_out: candidate.is_chosen(),
    });
    Chart { title: "Candidates, in cycles an element".into(), bars: bars.collect() }
}

fn pressure(price: &Price) -> Chart {
    let busiest = price.pressure().map(|(_, cycles)| cycles).fold(0.0, f32::max);
    let bar = |(unit, value): (&str, f32)| Bar {
        label: unit.into(),
        value,
        note: String::new(),
        stands_out: value == busiest,
    };
    let title = format!("Pressure on the units, of {:.2} cycles an iteration", price.cycles());
    Chart { title, bars: price.pressure().map(bar).collect() }
}
