//! Loops explained for programs. Every object has every key, with `null` where there is nothing to say.

use itertools::Itertools;
use serde_json::{Value, json};
use vplan::{Candidate, Declined, Form, Guard, Price, Rival, Schedule, Source, Stage};

use super::Loop;

pub(super) fn render(loops: &[Loop]) -> String {
    format!("{:#}\n", loops.iter().map(one_loop).collect::<Value>())
}

fn one_loop(Loop { remark, plans }: &Loop) -> Value {
    let (main, declined, price) = (remark.stages().first(), remark.declined(), remark.price());
    let plans = plans.iter().map(|plan| json!({ "pass": plan.pass(), "text": plan.to_string() }));
    json!({
        "function": remark.function(),
        "loop": source(remark.source()),
        "cpu": remark.target().name(),
        "vectorized": declined.is_none(),
        "vf": main.map(Stage::vf),
        "scalable": main.map(Stage::is_scalable),
        "uf": main.map(Stage::uf),
        "tail": main.map(|stage| stage.tail().to_string()),
        "stages": remark.stages().iter().map(stage).collect_vec(),
        "reason": declined.map(ToString::to_string),
        "code": declined.map(|declined| declined.code()),
        "blocker": declined.and_then(|declined| declined.blocker()).map(source),
        "remedy": declined.and_then(|declined| declined.remedy()),
        "guards": remark.guards().iter().map(guard).collect_vec(),
        "rivals": remark.rivals().iter().map(rival).collect_vec(),
        "schedules": remark.schedules().iter().map(schedule).collect_vec(),
        "candidates": remark.candidates().iter().map(candidate).collect_vec(),
        "cycles_per_iteration": price.map(|price| rounded(price.cycles())),
        "bottleneck": price.map(Price::bottleneck),
        "pressure": price.map(|price| price.pressure().map(|(unit, cycles)| (unit, rounded(cycles))).collect::<Value>()),
        "forms": price.iter().flat_map(|price| price.forms()).map(form).collect_vec(),
        "plans": plans.collect_vec(),
    })
}

fn source(source: &Source) -> Value {
    let location = source.location();
    json!({
        "name": source.name(),
        "file": location.map(|location| location.file()),
        "line": location.map(|location| location.line()),
        "column": location.and_then(|location| location.column()),
    })
}

fn guard(guard: &Guard) -> Value {
    json!({ "name": guard.to_string(), "before": if guard.is_before_nest() { "nest" } else { "loop" } })
}

fn rival(rival: &Rival) -> Value {
    json!({ "loop": source(rival.source()), "reason": rival.to_string(), "code": rival.declined().map(Declined::code) })
}

fn schedule(schedule: &Schedule) -> Value {
    json!({ "steps": schedule.to_string(), "gain": rounded(schedule.gain()), "chosen": schedule.is_chosen() })
}

fn stage(stage: &Stage) -> Value {
    json!({ "vf": stage.vf(), "scalable": stage.is_scalable(), "uf": stage.uf(), "tail": stage.tail().to_string() })
}

fn candidate(candidate: &Candidate) -> Value {
    json!({
        "stages": candidate.stages().iter().map(stage).collect_vec(),
        "cycles_per_element": rounded(candidate.cycles_per_element()),
        "bottleneck": candidate.bottleneck(),
        "chosen": candidate.is_chosen(),
    })
}

fn form(form: &Form) -> Value {
    json!({
        "operation": form.to_string(),
        "mnemonic": form.mnemonic(),
        "classes": form.classes().collect_vec(),
        "units": form.units(),
        "latency": rounded(form.latency()),
        "issue_cycle": form.issue_cycle(),
    })
}

/// Drops the digits that widening to `f64` would make up.
fn rounded(cycles: f32) -> f64 {
    (f64::from(cycles) * 1e4).round() / 1e4
}
