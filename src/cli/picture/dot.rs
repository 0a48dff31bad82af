//! One Graphviz graph, with a cluster for each subject, plan and region.

use itertools::Itertools;

use super::Subject;
use super::graph::{Graph, Kind};

pub fn dot(subjects: &[Subject]) -> String {
    let mut lines = vec![
        "digraph vplan {".to_owned(),
        "graph [fontname=monospace, labeljust=l]".into(),
        "node [fontname=monospace, fontsize=10, shape=box, style=\"rounded,filled\", fillcolor=white]".into(),
    ];
    for (place, subject) in subjects.iter().enumerate() {
        lines.push(format!("subgraph cluster_{place} {{ label={}", label([&subject.title])));
        lines.push(format!(
            "verdict_{place} [shape=note, label={}]",
            label([&subject.verdict].into_iter().chain(&subject.notes))
        ));
        for (number, plan) in subject.drawn.iter().enumerate() {
            let prefix = format!("{place}_{number}");
            let title = format!("{}, after {}", plan.title(), plan.pass());
            lines.push(format!("subgraph cluster_{prefix} {{ label={}", label([&title])));
            draw(&Graph::of(plan), &prefix, &mut lines);
            lines.push("}".into());
        }
        lines.push("}".into());
    }
    lines.join("\n") + "\n}\n"
}

fn draw(graph: &Graph, prefix: &str, lines: &mut Vec<String>) {
    let mut open = Vec::new();
    for (place, node) in graph.nodes.iter().enumerate() {
        while open.pop_if(|region| Some(*region) != node.parent).is_some() {
            lines.push("}".into());
        }
        let (text, colour) = (label(&node.lines), node.kind.colour());
        if node.kind == Kind::Region {
            lines.push(format!(
                "subgraph cluster_{prefix}_{place} {{ label={text}; style=rounded; bgcolor=\"{colour}\""
            ));
            open.push(place);
        } else {
            lines.push(format!("n{prefix}_{place} [label={text}, fillcolor=\"{colour}\"]"));
        }
    }
    lines.extend(open.iter().map(|_| "}".into()));
    for edge in &graph.edges {
        let style = if edge.is_backward() { " [style=dashed, constraint=false]" } else { "" };
        lines.push(format!("n{prefix}_{} -> n{prefix}_{}{style}", edge.from, edge.to));
    }
}

/// A quoted string of left-justified lines. Graphviz reads both backslash escapes and HTML entities in one.
fn label<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    let escape = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + "\\l";
    format!("\"{}\"", lines.into_iter().map(|line| escape(&crate::cli::diagnostic::printable(line))).join(""))
}
