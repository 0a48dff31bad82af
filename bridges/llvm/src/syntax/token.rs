//! The words of LLVM's assembly language.

use logos::Logos;

#[derive(Clone, Copy, Debug, Logos, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f\u{feff}]+")]
#[logos(skip(r";[^\r\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
#[logos(subpattern name = r#"[-a-zA-Z$._0-9]+|"[^"]*""#)]
pub enum Token {
    #[regex("%(?&name)")]
    Local,
    #[regex("@(?&name)")]
    Global,
    #[regex(r"\$(?&name)")]
    Comdat,
    #[regex("(?&name):")]
    Label,
    #[regex(r"![-a-zA-Z$._\\][-a-zA-Z$._0-9\\]*")]
    MetadataName,
    #[regex("![0-9]+")]
    MetadataNumber,
    #[regex("#[0-9]+")]
    AttributeGroup,
    #[regex("#dbg_[a-z_]+")]
    DebugRecord,
    #[regex(r"\^[0-9]+")]
    Summary,
    #[regex(r#""[^"]*""#)]
    String,
    #[regex(r#"c"[^"]*""#)]
    Bytes,
    #[regex("-?[0-9]+")]
    #[regex("[us]0x[0-9a-fA-F]+", priority = 10)]
    Integer,
    #[regex(r"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")]
    #[regex("0x[KLMHR]?[0-9a-fA-F]+")]
    Float,
    #[regex("[a-zA-Z_][a-zA-Z_0-9]*")]
    Word,
    #[regex(r"[(\[{<]")]
    Open,
    #[regex(r"[)\]}>]")]
    Close,
    #[regex(r"[,=*!|:]|\.\.\.")]
    Punctuation,
    /// What no rule matches.
    Invalid,
    End,
}

/// The name in a token such as `%x`, `@"x"` or `x:`. A quoted number keeps its quotes, since it is not that number.
pub fn name_of(token: &str) -> &str {
    let name = token.strip_suffix(':').or(token.strip_prefix(['%', '@'])).unwrap_or(token);
    let bare = unquote(name);
    if is_number(bare) { name } else { bare }
}

pub fn is_number(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn unquote(text: &str) -> &str {
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

/// The bytes that the inside of a quoted string stands for.
pub fn unescape(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let code = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([code.unwrap_or(b'\\')]));
        rest = if code.is_some() { &escape[2..] } else { escape.strip_prefix('\\').unwrap_or(escape) };
    }
    bytes.extend(rest.bytes());
    bytes
}

/// A name or string as a person reads it.
pub fn readable(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text)).into_owned()
}

/// The low 64 bits of an integer token.
pub fn integer_value(token: &str) -> u64 {
    wide_value(token) as u64
}

/// The same in 128 bits.
pub fn wide_value(token: &str) -> u128 {
    let magnitude = |digits: &str, radix: u32| {
        let digits = digits.chars().filter_map(|digit| digit.to_digit(radix));
        digits.fold(0u128, |value, digit| value.wrapping_mul(radix.into()).wrapping_add(digit.into()))
    };
    if let Some(digits) = token.strip_prefix("s0x") {
        // The highest set bit is the sign.
        let value = magnitude(digits, 16);
        value.checked_ilog2().map_or(0, |sign| value | u128::MAX << sign)
    } else if let Some(digits) = token.strip_prefix("u0x") {
        magnitude(digits, 16)
    } else if token.starts_with('-') {
        magnitude(token, 10).wrapping_neg()
    } else {
        magnitude(token, 10)
    }
}
