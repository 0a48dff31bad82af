//! Estimates what the macros of a shader expand to, since naga expands them without any limit.

use rustc_hash::FxHashMap;

use super::tokens::Token;

/// A generous estimate of the number of tokens that `tokens`, which are those of `text`, become.
pub fn expanded_size(text: &str, tokens: &[Token]) -> u64 {
    let mut bodies = FxHashMap::<_, Vec<_>>::default();
    for (place, window) in tokens.windows(3).enumerate() {
        if let [(_, "#"), (_, "define"), (start, name)] = *window {
            let ends = text[start..].match_indices('\n').map(|(offset, _)| start + offset);
            let end = ends.into_iter().find(|&end| !text[..end].ends_with('\\')).unwrap_or(text.len());
            let rest = &tokens[place + 3..];
            let body = &rest[..rest.partition_point(|token| token.0 < end)];
            bodies.entry(name).or_default().push((body, text[start + name.len()..].starts_with('(')));
        }
    }
    Macros { bodies, sizes: FxHashMap::default() }.size(tokens, &[]).tokens
}

#[derive(Clone, Copy, Default)]
struct Size {
    tokens: u64,
    /// How many of them are parameters.
    arguments: u64,
}

struct Macros<'a> {
    /// Each definition of each name, and whether it starts with parameters.
    bodies: FxHashMap<&'a str, Vec<(&'a [Token<'a>], bool)>>,
    sizes: FxHashMap<&'a str, Size>,
}

impl<'a> Macros<'a> {
    /// A macro is not expanded within itself, and there it has no bodies left.
    fn of_name(&mut self, name: &'a str) -> Size {
        for (body, has_parameters) in self.bodies.remove(name).unwrap_or_default() {
            let (parameters, body) =
                body.split_at(body.iter().take_while(|token| has_parameters && token.1 != ")").count());
            let size = self.size(body, parameters.get(1..).unwrap_or_default());
            let known = self.sizes.entry(name).or_default();
            *known = Size { tokens: known.tokens.max(size.tokens), arguments: known.arguments.max(size.arguments) };
        }
        self.sizes.get(name).copied().unwrap_or_default()
    }

    fn size(&mut self, tokens: &'a [Token<'a>], parameters: &[Token]) -> Size {
        // For each open bracket, how many copies there will be of what is in it.
        let (mut total, mut copies, mut next_copies) = (Size::default(), Vec::new(), 1u64);
        for &(_, word) in tokens {
            let (size, here) = (self.of_name(word), copies.last().copied().unwrap_or(1u64));
            total.tokens = total.tokens.saturating_add(here.saturating_mul(size.tokens.max(1)));
            match word {
                "(" => copies.push(here.saturating_mul(next_copies)),
                ")" => _ = copies.pop(),
                "," => {}
                _ if parameters.iter().any(|parameter| parameter.1 == word) => {
                    total.arguments = total.arguments.saturating_add(here)
                }
                _ => {}
            }
            next_copies = size.arguments.max(1);
        }
        total
    }
}
