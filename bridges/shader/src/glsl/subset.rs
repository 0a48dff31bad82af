//! GLSL on a machine without glslang, through naga. What naga is known to misread is refused by name.

use naga::front::glsl::{Frontend, Options};
use naga::{ShaderStage, TypeInner};
use rustc_hash::FxHashSet;

use super::macros::expanded_size;
use super::tokens::{Token, has_precise, tokens};
use crate::{Error, FILE_LIMIT, Language, Module, Result, read, wgsl};

const REMEDY: &str = "install glslang (`glslangValidator`), which reads all of GLSL";

/// A place with more tokens is taken to be updated.
const PLACE_LIMIT: usize = 256;

/// Words whose meaning naga drops or changes.
const MISREAD: &str = "STDGL invariant coherent volatile outerProduct texelFetchOffset textureProjOffset gl_PerVertex
    gl_WorkGroupSize gl_BaseVertex gl_BaseInstance gl_DrawID gl_SampleID";
/// The layout qualifiers that it keeps, besides the formats of images.
const QUALIFIERS: &str = "location binding set std140 std430 push_constant local_size_x local_size_y local_size_z";

pub fn read_subset(text: String, language: Language) -> Result<Module> {
    let with_remedy =
        |error: Error| Error { cause: format!("{}; if the shader is valid, {REMEDY}", error.cause), ..error };
    let stage = match language {
        Language::GlslVertex => ShaderStage::Vertex,
        Language::GlslFragment => ShaderStage::Fragment,
        Language::GlslCompute => ShaderStage::Compute,
        _ => return Err(Error::new(None, format!("for geometry and tessellation shaders, {REMEDY}"))),
    };
    let tokens = tokens(&text);
    if let Some((start, what)) = misread(&tokens) {
        return Err(Error::new(read::place(&text, start), format!("for {what}, {REMEDY}")));
    }
    if expanded_size(&text, &tokens) > FILE_LIMIT as u64 {
        return Err(Error::new(None, format!("for macros that may expand to more than {FILE_LIMIT} tokens, {REMEDY}")));
    }
    let is_precise = has_precise(&tokens);
    let mut options = Options::from(stage);
    options.defines.insert("precise".into(), String::new());
    let parse = || {
        Frontend::default().parse(&options, &text).map_err(|failure| match failure.errors.first() {
            Some(first) => Error::caused_by(wgsl::place(&text, first.meta), &first.kind),
            None => Error::caused_by(None, &failure),
        })
    };
    let module = read::guarded(parse).map_err(with_remedy)?;
    let lost = lost_initializer(&module, &text).map(|span| (span, "a global whose initializer is not constant"));
    if let Some((span, what)) = lost.or_else(|| nested_array(&module).map(|span| (span, "an array of arrays"))) {
        return Err(Error::new(wgsl::place(&text, span), format!("for {what}, {REMEDY}")));
    }
    // The limits are the same with glslang.
    wgsl::lift(module, text, is_precise)
        .map_err(|error| if error.cause.contains("the limit of") { error } else { with_remedy(error) })
}

/// naga has the lengths of such an array in the wrong order.
fn nested_array(module: &naga::Module) -> Option<naga::Span> {
    let element =
        |ty: &naga::Type| if let TypeInner::Array { base, .. } = ty.inner { Some(&module.types[base]) } else { None };
    let nested = module.types.iter().find(|(_, ty)| element(ty).and_then(element).is_some());
    nested.map(|(handle, _)| module.types.get_span(handle))
}

fn lost_initializer(module: &naga::Module, text: &str) -> Option<naga::Span> {
    let is_unset = |global: &naga::GlobalVariable| global.space == naga::AddressSpace::Private && global.init.is_none();
    let unset = module.global_variables.iter().filter(|(_, global)| is_unset(global));
    let has_initializer = |span: &naga::Span| {
        let declaration = span.to_range().and_then(|range| text.get(range)).unwrap_or_default();
        tokens(declaration).iter().any(|token| token.1 == "=")
    };
    unset.map(|(handle, _)| module.global_variables.get_span(handle)).find(has_initializer)
}

/// The offset and the name of the first thing that naga would misread.
fn misread(tokens: &[Token]) -> Option<(usize, String)> {
    let (own, misread) = (own_names(tokens), MISREAD.split_whitespace().collect::<FxHashSet<_>>());
    let compares_depths = tokens.iter().any(|token| token.1.ends_with("Shadow"));
    tokens.iter().enumerate().find_map(|(place, &(start, word))| {
        let (here, rest) = (&tokens[place..], &tokens[place + 1..]);
        let what = match word {
            "layout" => return unknown_qualifier(rest).map(|(start, word)| (start, format!("`{word}`"))),
            "&&" | "||" if has_effect(operand(rest), &own) => {
                format!("an assignment, call or macro on the right of `{word}`")
            }
            "do" if rest.first().is_some_and(|next| next.1 != "{") => "a `do` loop without braces".into(),
            "do" if enclosed(rest).any(|word| word == "continue") => "`continue` in a `do` loop".into(),
            "[" if has_effect(enclosed(here), &own) && is_updated(here) => {
                "an assignment or a call in the index of a compound assignment".into()
            }
            _ if compares_depths && word.starts_with("texture") && (word.contains("Lod") || word.contains("Grad")) => {
                format!("`{word}` beside a shadow sampler")
            }
            _ => misread.contains(word).then(|| format!("`{word}`"))?,
        };
        Some((start, what))
    })
}

/// The first qualifier that naga may not keep, in the list with which `tokens` start.
fn unknown_qualifier<'a>(tokens: &[Token<'a>]) -> Option<Token<'a>> {
    let list = &tokens[..enclosed(tokens).count()];
    let mut names = list.windows(2).filter(|pair| pair[0] == list[0] || pair[0].1 == ",").map(|pair| pair[1]);
    let is_format =
        |name: &str| name.trim_start_matches(['r', 'g', 'b', 'a']).starts_with(|letter: char| letter.is_ascii_digit());
    names.find(|&(_, name)| !QUALIFIERS.split(' ').any(|known| known == name) && !is_format(name))
}

/// The functions and macros that the shader defines.
fn own_names<'a>(tokens: &[Token<'a>]) -> FxHashSet<&'a str> {
    let is_word = |token: &Token| token.1.starts_with(|letter: char| letter.is_alphabetic() || letter == '_');
    let defined = |window: &[Token<'a>]| {
        let is_function = (is_word(&window[0]) || window[0].1 == "]") && window[2].1 == "(";
        let is_defined = window[0].1 == "define" || is_function && !["return", "else"].contains(&window[0].1);
        (is_defined && is_word(&window[1])).then_some(window[1].1)
    };
    tokens.windows(3).filter_map(defined).collect()
}

/// Each word of `tokens`, with the number of brackets that are open after it.
fn with_depths<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = (i32, &'a str)> {
    tokens.iter().scan(0, |depth, &(_, word)| {
        *depth += i32::from(matches!(word, "(" | "[" | "{")) - i32::from(matches!(word, ")" | "]" | "}"));
        Some((*depth, word))
    })
}

/// What is in the bracket with which `tokens` start.
fn enclosed<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    with_depths(tokens).take_while(|&(depth, _)| depth > 0).map(|(_, word)| word)
}

/// Whether the place in which `tokens` start is both read and set, for which naga evaluates its indices twice.
fn is_updated(tokens: &[Token]) -> bool {
    let is_part =
        |&(depth, word): &(i32, &str)| depth > 0 || matches!(word, "]" | ".") || word.starts_with(char::is_alphabetic);
    let mut after = with_depths(&tokens[..tokens.len().min(PLACE_LIMIT)]).skip_while(is_part).map(|(_, word)| word);
    matches!([after.next(), after.next()], [Some("++" | "--") | None, _] | [_, Some("=")])
}

/// The operand of a logical operator with which `tokens` start.
fn operand<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    let goes_on =
        |&(depth, word): &(i32, &str)| depth > 0 || depth == 0 && !matches!(word, ";" | "," | "?" | ":" | "&&" | "||");
    with_depths(tokens).take_while(goes_on).map(|(_, word)| word)
}

/// Whether an expression could do anything besides yielding a value, if the `own` functions and macros can.
fn has_effect<'a>(mut words: impl Iterator<Item = &'a str>, own: &FxHashSet<&str>) -> bool {
    let acts = |word: &str| ["atomic", "image", "modf", "frexp"].iter().any(|prefix| word.starts_with(prefix));
    words.any(|word| matches!(word, "=" | "++" | "--") || own.contains(word) || acts(word))
}
