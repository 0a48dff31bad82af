//! A recipe graph laid out and drawn.

use dagre::graph::{Graph as Layout, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Point};
use itertools::Itertools;
use maud::{Markup, html};

use super::graph::{Edge, Graph, Kind, Node};

/// Layout takes more than linear time, and nobody can follow a larger picture.
pub const MOST_NODES: usize = 250;

/// The size of a character of the page's 11-pixel monospace font.
const CHARACTER_WIDTH: f64 = 6.65;
const LINE_HEIGHT: f64 = 14.0;
const PADDING: f64 = 5.0;
/// Longer lines are cut, and shown whole in the node's tooltip.
const LINE_CHARACTERS: usize = 90;

pub fn draw(graph: &Graph) -> Markup {
    let layout = lay_out(graph);
    let frames = (0..graph.nodes.len()).filter_map(|place| Frame::of(layout.node(&place.to_string())?)).collect_vec();
    let paths = graph.edges.iter().filter_map(|&edge| Some((edge, route(&layout, edge)?))).collect_vec();
    let corners = frames.iter().map(|frame| (frame.left + frame.width, frame.top + frame.height));
    let points = corners.chain(paths.iter().flat_map(|(_, points)| points).map(|point| (point.x, point.y)));
    let (width, height) = points.fold((0.0, 0.0), |(width, height), (x, y)| (x.max(width), y.max(height)));
    let (regions, recipes): (Vec<_>, Vec<_>) =
        graph.nodes.iter().zip(&frames).partition(|(node, _)| node.kind == Kind::Region);
    let [width, height] = [width, height].map(|length: f64| length.ceil() + 10.0);
    // It shrinks to fit the page, but scrolls rather than become unreadable.
    let size = format!("max-width:{width}px;min-width:{:.0}px", 0.7 * width);
    html! {
        svg.graph role="img" viewBox=(format!("0 0 {width} {height}")) style=(size) {
            @for (node, frame) in regions { (draw_node(node, frame)) }
            @for (edge, points) in &paths { path.edge.backward[edge.is_backward()] d=(curve(points)) {} }
            @for (node, frame) in recipes { (draw_node(node, frame)) }
        }
    }
}

/// The arrowhead that the style sheet puts on each edge.
pub fn definitions() -> Markup {
    html! {
        svg width="0" height="0" aria-hidden="true" {
            marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto" {
                path d="M0 0L8 4L0 8z" fill="#57606a" {}
            }
        }
    }
}

fn lay_out(graph: &Graph) -> Layout<NodeLabel, EdgeLabel> {
    let mut layout = Layout::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
    for (place, node) in graph.nodes.iter().enumerate() {
        let columns = node.lines.iter().map(|line| shortened(line).chars().count()).max().unwrap_or(0);
        let width = columns as f64 * CHARACTER_WIDTH + 2.0 * PADDING;
        let height = node.lines.len() as f64 * LINE_HEIGHT + 2.0 * PADDING;
        layout.set_node(place.to_string(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
        layout.set_parent(&place.to_string(), node.parent.map(|parent| parent.to_string()).as_deref());
    }
    // A backward edge goes in forwards, so that the ranks follow the order of execution.
    for &edge in graph.edges.iter().filter(|edge| edge.from != edge.to) {
        let (upper, lower, name) = ends(edge);
        layout.set_edge(upper, lower, Some(EdgeLabel::default()), Some(name));
    }
    let options =
        LayoutOptions { nodesep: 14.0, edgesep: 8.0, ranksep: 20.0, marginx: 4.0, marginy: 4.0, ..Default::default() };
    dagre::layout(&mut layout, Some(options));
    layout
}

fn ends(edge: Edge) -> (String, String, &'static str) {
    let name = if edge.is_backward() { "backward" } else { "forward" };
    (edge.from.min(edge.to).to_string(), edge.from.max(edge.to).to_string(), name)
}

fn route(layout: &Layout<NodeLabel, EdgeLabel>, edge: Edge) -> Option<Vec<Point>> {
    let (upper, lower, name) = ends(edge);
    let mut points = layout.edge(&upper, &lower, Some(name))?.points.clone();
    if edge.is_backward() {
        points.reverse();
    }
    Some(points).filter(|points| points.len() > 1)
}

/// A smooth path from the first point to the last, bent towards the others.
fn curve(points: &[Point]) -> String {
    let (first, last) = (&points[0], &points[points.len() - 1]);
    let bend = |(at, next): (&Point, &Point)| {
        format!("Q{:.0} {:.0} {:.0} {:.0}", at.x, at.y, at.x.midpoint(next.x), at.y.midpoint(next.y))
    };
    let bends = points[1..].iter().tuple_windows().map(bend).join("");
    format!("M{:.0} {:.0}{bends}L{:.0} {:.0}", first.x, first.y, last.x, last.y)
}

struct Frame {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

impl Frame {
    fn of(&NodeLabel { x, y, width, height, .. }: &NodeLabel) -> Option<Self> {
        let [left, top, width, height] = [x? - width / 2.0, y? - height / 2.0, width, height].map(f64::round);
        Some(Self { left, top, width, height })
    }
}

fn draw_node(node: &Node, frame: &Frame) -> Markup {
    html! {
        g.region[node.kind == Kind::Region].bundle[node.kind == Kind::Bundle] {
            title { (node.lines.join("\n")) }
            rect x=(frame.left) y=(frame.top) width=(frame.width) height=(frame.height) rx="5" fill=(node.kind.colour()) {}
            @for (row, line) in (1..).zip(&node.lines) {
                text x=(frame.left + PADDING) y=(frame.top + f64::from(row) * LINE_HEIGHT + 1.0) { (shortened(line)) }
            }
        }
    }
}

fn shortened(line: &str) -> String {
    line.char_indices().nth(LINE_CHARACTERS).map_or(line.to_owned(), |(end, _)| format!("{}…", &line[..end]))
}
