//! One page for all subjects. It has no script, and fetches nothing.

use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use similar::{Algorithm, DiffTag};
use vplan::Plan;

use super::graph::Graph;
use super::{Chart, Subject, Table, svg};

pub fn html(subjects: &[Subject]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "vplan" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                nav {
                    h1 { "vplan" }
                    @for (place, subject) in subjects.iter().enumerate() {
                        a.success[subject.is_success] href={ "#subject-" (place) } { (subject.title) }
                    }
                }
                main {
                    @if subjects.is_empty() { p { "There is nothing to show." } }
                    @for (place, subject) in subjects.iter().enumerate() { (section(place, subject)) }
                    (svg::definitions())
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn section(place: usize, subject: &Subject) -> Markup {
    html! {
        section id={ "subject-" (place) } {
            h2 { (subject.title) }
            p.verdict.success[subject.is_success] { (subject.verdict) }
            ul.notes { @for note in &subject.notes { li { (note) } } }
            .charts { @for each in subject.charts.iter().filter(|each| !each.bars.is_empty()) { (chart(each)) } }
            @for (number, plan) in subject.drawn.iter().enumerate() {
                details.plan open[number == 0] {
                    summary { "Recipe graph: " (plan.title()) ", after " (plan.pass()) }
                    (drawing(plan))
                }
            }
            (passes(&subject.passes))
            @if let Some(each) = &subject.table { (table(each)) }
        }
    }
}

fn chart(chart: &Chart) -> Markup {
    let longest =
        chart.bars.iter().map(|bar| bar.value).filter(|value| value.is_finite()).fold(f32::MIN_POSITIVE, f32::max);
    html! {
        table.chart {
            caption { (chart.title) }
            @for bar in &chart.bars {
                tr.stands-out[bar.stands_out] {
                    th scope="row" { (bar.label) }
                    td.track { .bar style=(format!("width:{:.1}%", (100.0 * bar.value / longest).min(100.0))) {} }
                    td.value { (format!("{:.3}", bar.value)) }
                    td { (bar.note) }
                }
            }
        }
    }
}

fn drawing(plan: &Plan) -> Markup {
    let graph = Graph::of(plan);
    html! {
        @if graph.nodes.len() <= svg::MOST_NODES {
            .scrolls { (svg::draw(&graph)) }
        } @else {
            p { "It has more than " (svg::MOST_NODES) " recipes, so it is listed; " code { "--format dot" } " draws any." }
            pre { (plan) }
        }
    }
}

fn passes(plans: &[&Plan]) -> Markup {
    let (changing, idle): (Vec<_>, Vec<_>) = plans
        .iter()
        .copied()
        .tuple_windows::<(_, _)>()
        .partition(|(before, after)| before.to_string() != after.to_string());
    html! {
        @if let Some(first) = plans.first() { h3 { "The plan after each pass" } (pass(first, first)) }
        @for (before, after) in changing { (pass(before, after)) }
        @if !idle.is_empty() { p.notes { "Changed nothing: " (idle.iter().map(|(_, after)| after.pass()).join(", ")) } }
    }
}

/// The plan after a pass, with the lines that the pass took out and put in.
fn pass(before: &Plan, after: &Plan) -> Markup {
    let texts = [before, after].map(Plan::to_string);
    let [old, new] = texts.each_ref().map(|text| text.lines().collect::<Vec<_>>());
    let [old_shapes, new_shapes] = [&old, &new].map(|lines| lines.iter().copied().map(shape).collect::<Vec<_>>());
    let changes: Vec<_> = similar::capture_diff_slices(Algorithm::Patience, &old_shapes, &new_shapes);
    let changes: Vec<_> = changes.iter().map(|change| change.as_tag_tuple()).collect();
    let edits = changes.iter().filter(|(tag, ..)| *tag != DiffTag::Equal);
    let (removed, added) =
        edits.fold((0, 0), |(removed, added), (_, old, new)| (removed + old.len(), added + new.len()));
    html! {
        details.pass {
            summary {
                (after.pass()) " "
                @if removed + added > 0 { del { "−" (removed) } " " ins { "+" (added) } }
            }
            pre {
                @for (tag, old_lines, new_lines) in changes {
                    @if tag == DiffTag::Equal {
                        @for line in &new[new_lines] { span { (line) "\n" } }
                    } @else {
                        @for line in &old[old_lines] { del { (line) "\n" } }
                        @for line in &new[new_lines] { ins { (line) "\n" } }
                    }
                }
            }
        }
    }
}

/// A line without the numbers of its values, which shift whenever a pass adds a recipe before it.
fn shape(line: &str) -> String {
    line.split("vp<%").map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit())).collect()
}

fn table(table: &Table) -> Markup {
    let is_used = |&column: &usize| table.rows.iter().any(|row| !row[column].is_empty());
    let columns: Vec<_> = (0..table.columns.len()).filter(is_used).collect();
    html! {
        details {
            summary { (table.title) }
            .scrolls { table.listing {
                tr { @for &column in &columns { th scope="col" { (table.columns[column]) } } }
                @for row in &table.rows { tr { @for &column in &columns { td { (row[column]) } } } }
            } }
        }
    }
}
