//! Plans as pictures: Graphviz input, and a web page that needs neither Graphviz nor a network.

mod dot;
mod graph;
mod html;
mod svg;

pub use dot::dot;
pub use html::html;
use vplan::Plan;

/// A loop or a shader, with all that is shown of it.
pub struct Subject<'a> {
    pub title: String,
    /// What became of it, in a line.
    pub verdict: String,
    pub is_success: bool,
    pub notes: Vec<String>,
    pub charts: Vec<Chart>,
    /// The plans that are drawn as graphs.
    pub drawn: Vec<&'a Plan>,
    /// The plan after each pass, each shown against the one before it.
    pub passes: Vec<&'a Plan>,
    pub table: Option<Table>,
}

pub struct Chart {
    pub title: String,
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub label: String,
    pub value: f32,
    pub note: String,
    pub stands_out: bool,
}

pub struct Table {
    pub title: &'static str,
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}
