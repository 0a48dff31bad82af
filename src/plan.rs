//! Plans, for reading.

use std::fmt;

use vplan_core::plan::dump::{Dump, Node};
use vplan_core::vectorize::passes;

/// A plan as one pass left it. It prints as a dump in the manner of LLVM's VPlan; the text is for people, and may
/// change between releases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pass: &'static str,
    dump: Dump,
}

/// A line of a [`Plan`]: a recipe, or a region or bundle with the recipes in it. It prints as that line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe<'a>(&'a Node);

impl Plan {
    pub(crate) fn of(pass: &'static str, dump: Dump) -> Self {
        Self { pass, dump }
    }

    /// The names of the loop vectorizer's passes, in order.
    pub fn pass_names() -> impl Iterator<Item = &'static str> {
        passes()
    }

    /// The pass that it came out of.
    pub fn pass(&self) -> &str {
        self.pass
    }

    /// Its heading, such as `VF=8, UF=2`.
    pub fn title(&self) -> &str {
        &self.dump.title
    }

    /// Its outermost regions and recipes, in order.
    pub fn recipes(&self) -> impl Iterator<Item = Recipe<'_>> {
        self.dump.nodes.iter().map(Recipe)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.dump.fmt(out)
    }
}

impl<'a> Recipe<'a> {
    /// The name of the value that it defines, if any.
    pub fn defines(self) -> Option<&'a str> {
        self.0.defines.as_deref()
    }

    /// The names of the values that it uses, constants aside.
    pub fn uses(self) -> impl Iterator<Item = &'a str> {
        self.0.uses.iter().map(String::as_str)
    }

    /// The recipes of a region, or the members of a bundle.
    pub fn members(self) -> impl Iterator<Item = Recipe<'a>> {
        self.0.children.iter().map(Recipe)
    }
}

impl fmt::Display for Recipe<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0.text)
    }
}
