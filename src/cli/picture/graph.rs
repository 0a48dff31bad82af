//! A plan as nested boxes, with an edge from each value to its users.

use std::collections::HashMap;

use itertools::Itertools;
use vplan::{Plan, Recipe};

pub struct Graph {
    /// Each comes after the region around it.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

pub struct Node {
    pub lines: Vec<String>,
    pub kind: Kind,
    pub parent: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Holds other nodes, and has no edges of its own.
    Region,
    /// A recipe whose further lines are its members.
    Bundle,
    /// A value that flows in from the last iteration or from a branch.
    Phi,
    Memory,
    /// What a region is entered under.
    Condition,
    Plain,
}

impl Kind {
    pub fn colour(self) -> &'static str {
        match self {
            Self::Region => "#f6f8fa",
            Self::Bundle => "#ffe8b3",
            Self::Phi => "#e6dcfa",
            Self::Memory => "#d3ebff",
            Self::Condition => "#ffdcd7",
            Self::Plain => "#ffffff",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
}

impl Edge {
    /// Whether it carries a value to the next iteration.
    pub fn is_backward(self) -> bool {
        self.from >= self.to
    }
}

impl Graph {
    pub fn of(plan: &Plan) -> Self {
        let (mut graph, mut recipes) = (Self { nodes: Vec::new(), edges: Vec::new() }, Vec::new());
        plan.recipes().for_each(|recipe| graph.add(recipe, None, &mut recipes));
        let defined: HashMap<_, _> =
            recipes.iter().filter_map(|&(node, recipe)| Some((recipe.defines()?, node))).collect();
        let uses = recipes.iter().flat_map(|&(to, recipe)| recipe.uses().map(move |name| (name, to)));
        graph.edges = uses.filter_map(|(name, to)| Some(Edge { from: *defined.get(name)?, to })).unique().collect();
        graph
    }

    /// Adds the nodes of `recipe`, and lists in `wired` the one that takes its edges.
    fn add<'a>(&mut self, recipe: Recipe<'a>, parent: Option<usize>, wired: &mut Vec<(usize, Recipe<'a>)>) {
        let text = recipe.to_string();
        let has_word = |words: &[&str]| text.split([' ', '.']).any(|word| words.contains(&word));
        if recipe.members().next().is_none() || text.starts_with("EXPRESSION") {
            let lines =
                [text.clone()].into_iter().chain(recipe.members().map(|member| format!("  {member}"))).collect_vec();
            let kind = match () {
                () if lines.len() > 1 => Kind::Bundle,
                () if has_word(&["phi"]) => Kind::Phi,
                () if has_word(&["load", "store", "gather", "scatter"]) => Kind::Memory,
                () => Kind::Plain,
            };
            return wired.push((self.push(lines, kind, parent), recipe));
        }
        let region = Some(self.push(vec![text.clone()], Kind::Region, parent));
        if recipe.uses().next().is_some() {
            wired.push((self.push(vec![text], Kind::Condition, region), recipe));
        }
        recipe.members().for_each(|member| self.add(member, region, wired));
    }

    fn push(&mut self, lines: Vec<String>, kind: Kind, parent: Option<usize>) -> usize {
        self.nodes.push(Node { lines, kind, parent });
        self.nodes.len() - 1
    }
}
