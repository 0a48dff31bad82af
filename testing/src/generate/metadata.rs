//! Loop hints, and what metadata declares about aliasing.

use itertools::Itertools;
use vplan_core::ir::Type;

use super::Generator;
use super::memory::ELEMENTS;

// The numbers of nodes. Each kind has a range to itself.
const LOOP: usize = 0;
const TYPES: usize = 10;
const SCOPES: usize = 40;
const PAIRS: usize = 100;

/// How the accesses of a loop say that they may be reordered. Arrays with different tags are kept apart.
#[derive(Clone, Copy)]
pub(super) enum Aliasing {
    Undeclared,
    ByType,
    /// The even arrays are in one scope, and the odd ones in another.
    ByScope,
}

impl Generator<'_> {
    /// What follows the branch that goes round the loop.
    pub(super) fn hints(&mut self) -> String {
        if !self.choices.chance(20) {
            return String::new();
        }
        self.note("loop hints");
        let options: [(_, _, &[_]); 6] = [
            ("vectorize.enable", "i1", &[1]),
            ("vectorize.width", "i32", &[4, 2, 3, 8, 12, 16, 1000]),
            ("vectorize.scalable.enable", "i1", &[0, 1]),
            ("interleave.count", "i32", &[2, 1, 3, 5]),
            ("vectorize.predicate.enable", "i1", &[1, 0]),
            ("unroll.count", "i32", &[2, 4]),
        ];
        let mut properties = vec![format!("!{LOOP}")];
        for (place, (name, ty, values)) in options.into_iter().enumerate() {
            let (is_given, value) = (self.choices.chance(35), self.choices.pick(values));
            properties.extend(is_given.then(|| format!("!{{!\"llvm.loop.{name}\", {ty} {value}}}")));
            self.may_reorder |= is_given && place < 2;
        }
        self.declare(format_args!("!{LOOP} = distinct !{{{}}}", properties.iter().format(", ")));
        format!(", !llvm.loop !{LOOP}")
    }

    pub(super) fn choose_aliasing(&mut self) {
        self.aliasing =
            self.choices.weighted(&[(6, Aliasing::Undeclared), (2, Aliasing::ByType), (1, Aliasing::ByScope)]);
    }

    /// What follows an access to an `element` of `array`.
    pub(super) fn alias_tags(&mut self, array: usize, element: Type) -> String {
        match self.aliasing {
            Aliasing::Undeclared => String::new(),
            Aliasing::ByType => self.type_tag(TYPES, ELEMENTS.iter().position(|&each| each == element).unwrap_or(0)),
            Aliasing::ByScope => self.scope_tags(SCOPES, array % 2),
        }
    }

    /// Tags for two accesses that may be reordered with each other, and say nothing about any other.
    pub(super) fn unordered_pair(&mut self) -> [String; 2] {
        self.names += 1;
        let (first, by_scope) = (PAIRS + 5 * self.names as usize, self.choices.chance(50));
        [0, 1].map(|side| if by_scope { self.scope_tags(first, side) } else { self.type_tag(first, side) })
    }

    fn type_tag(&mut self, root: usize, number: usize) -> String {
        self.note("type-based aliasing");
        let (ty, tag) = (root + 1 + 2 * number, root + 2 + 2 * number);
        self.declare(format_args!("!{root} = !{{!\"root {root}\"}}"));
        self.declare(format_args!("!{ty} = !{{!\"type {ty}\", !{root}, i64 0}}"));
        self.declare(format_args!("!{tag} = !{{!{ty}, !{ty}, i64 0}}"));
        format!(", !tbaa !{tag}")
    }

    fn scope_tags(&mut self, domain: usize, side: usize) -> String {
        self.note("alias scopes");
        self.declare(format_args!("!{domain} = distinct !{{!{domain}}}"));
        let [own, other] = [side, 1 - side].map(|side| {
            let (scope, list) = (domain + 1 + side, domain + 3 + side);
            self.declare(format_args!("!{scope} = distinct !{{!{scope}, !{domain}}}"));
            self.declare(format_args!("!{list} = !{{!{scope}}}"));
            list
        });
        format!(", !alias.scope !{own}, !noalias !{other}")
    }
}
