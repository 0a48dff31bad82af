//! Changes to a text, made all at once.

use crate::syntax::Span;

/// Replacements whose spans do not overlap.
#[derive(Default)]
pub struct Edits(Vec<(Span, String)>);

impl Edits {
    pub fn replace(&mut self, span: Span, text: String) {
        self.0.push((span, text));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|&(span, _)| span);
        let mut edited = String::with_capacity(text.len() + self.0.iter().map(|(_, new)| new.len()).sum::<usize>());
        let mut copied = 0;
        for (span, new) in self.0 {
            edited.extend([&text[copied..span.start as usize], &new]);
            copied = span.end as usize;
        }
        edited + &text[copied..]
    }
}
