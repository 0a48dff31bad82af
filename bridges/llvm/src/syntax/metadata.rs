//! Metadata nodes, parsed when they are asked for.

use std::ops::Range;
use std::sync::Arc;

use logos::Logos;
use rustc_hash::FxHashMap;

use super::memo::Memo;
use super::token::{Token, integer_value, unquote};

/// A node, as the place where it or its number is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(pub u32);

/// An element of a tuple, or a field of a node such as `!DILocation(line: 3)`.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// The value as it is written.
    pub text: &'a str,
    /// The node that it is, by the place of its definition, so that equal nodes compare equal.
    pub node: Option<Node>,
}

impl<'a> Field<'a> {
    pub fn string(&self) -> &'a str {
        unquote(self.text.trim_start_matches('!'))
    }

    /// The value of `3`, `i32 3` or `i1 true`.
    pub fn integer(&self) -> Option<u64> {
        match self.text.split_whitespace().next_back()? {
            "true" => Some(1),
            "false" => Some(0),
            word => word.parse::<i128>().ok().map(|_| integer_value(word)),
        }
    }
}

/// Where a field's key and value are written.
type FieldPlace = [Range<usize>; 2];

#[derive(Debug, Default)]
pub struct Metadata<'a> {
    pub text: &'a str,
    /// The definition of each numbered node.
    pub numbered: FxHashMap<u32, Node>,
    parsed: Memo<Node, Arc<[FieldPlace]>>,
}

impl<'a> Metadata<'a> {
    /// The definition of `node`.
    pub fn resolve(&self, node: Node) -> Node {
        let rest = self.text[node.0 as usize..].trim_start_matches('!');
        let digits = rest.split(|char: char| !char.is_ascii_digit()).next().unwrap_or(rest);
        digits.parse().ok().and_then(|number| self.numbered.get(&number).copied()).unwrap_or(node)
    }

    pub fn fields(&self, node: Node) -> Vec<Field<'a>> {
        self.places(node).iter().map(|place| self.field_at(place)).collect()
    }

    fn field_at(&self, [_, value]: &FieldPlace) -> Field<'a> {
        let text = &self.text[value.clone()];
        let is_node = text.starts_with('!') && !text.starts_with("!\"");
        Field { text, node: is_node.then(|| self.resolve(Node(value.start as u32))) }
    }

    fn places(&self, node: Node) -> Arc<[FieldPlace]> {
        let node = self.resolve(node);
        self.parsed.get(node, || self.parse(node).into())
    }

    pub fn field(&self, node: Node, key: &str) -> Option<Field<'a>> {
        self.places(node).iter().find(|[place, _]| self.text[place.clone()] == *key).map(|place| self.field_at(place))
    }

    /// The nodes in a list.
    pub fn children(&self, node: Node) -> Vec<Node> {
        self.fields(node).iter().filter_map(|field| field.node).collect()
    }

    /// Splits what stands in the node's brackets at the commas.
    fn parse(&self, node: Node) -> Vec<FieldPlace> {
        let mut lexer = Token::lexer(self.text);
        lexer.bump(node.0 as usize);
        let (mut fields, mut depth, mut key, mut value) = (Vec::new(), 0, 0..0, None::<Range<usize>>);
        while let Some(Ok(token)) = lexer.next() {
            let span = lexer.span();
            match (depth, token) {
                (0, Token::MetadataNumber | Token::Close) => break,
                (0, _) => {}
                (1, Token::Label) => key = span.start..span.end - 1,
                (1, _) if token == Token::Close || lexer.slice() == "," => {
                    fields.extend(value.take().map(|value| [key.clone(), value]));
                    if token == Token::Close {
                        break;
                    }
                }
                _ => value = Some(value.map_or(span.start, |value| value.start)..span.end),
            }
            depth += i32::from(token == Token::Open) - i32::from(token == Token::Close);
        }
        fields
    }
}
