//! The words and signs of GLSL, without its comments.

/// A word or a sign, and its offset.
pub type Token<'a> = (usize, &'a str);

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        let (rest, is_letter) = (&text[start..], |letter: char| letter.is_alphanumeric() || letter == '_');
        let length = match rest.get(..2) {
            Some("//") => rest.find('\n').unwrap_or(rest.len()),
            Some("/*") => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            Some("&&" | "||" | "++" | "--" | "==" | "!=" | "<=" | ">=") => 2,
            _ if rest.starts_with("<<=") || rest.starts_with(">>=") => 2,
            _ if is_letter(first) => rest.find(|letter| !is_letter(letter)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        if !first.is_whitespace() && !rest.starts_with("//") && !rest.starts_with("/*") {
            tokens.push((start, &rest[..length]));
        }
        start += length;
    }
    tokens
}

pub fn has_precise(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| token.1 == "precise")
}
