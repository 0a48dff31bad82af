//! Errors and remarks in the manner of rustc. They are rendered with colour, which their stream strips unless it is a
//! terminal and `NO_COLOR` is unset.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::{fmt, str};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use itertools::Itertools;
use vplan::{Location, Remark, Source};

use super::files::Input;

/// The largest source file that is read for the sake of quoting it.
const SOURCE_BYTES: usize = 1 << 26;

/// Writes a line to standard error.
pub fn report(text: &str) {
    // There is nowhere left to report that this failed.
    _ = writeln!(anstream::stderr(), "{text}");
}

/// An error in an input, which is kept so that the line at fault can be quoted.
pub struct InFile {
    pub error: vplan::Error,
    pub input: Input,
}

impl fmt::Debug for InFile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.error.fmt(out)
    }
}

impl fmt::Display for InFile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.input.name, self.error.message())
    }
}

impl std::error::Error for InFile {}

pub fn failure(failure: &anyhow::Error) -> String {
    let located = failure.downcast_ref::<InFile>().and_then(|found| Some((found, found.error.location()?)));
    let Some((InFile { error, input }, location)) = located else {
        return render(Group::with_title(Level::ERROR.primary_title(format!("{failure:#}"))));
    };
    let text = str::from_utf8(&input.bytes).ok().filter(|text| !text.contains('\0'));
    let group = Group::with_title(Level::ERROR.primary_title(error.message()));
    render(quote(group, location, text, AnnotationKind::Primary, None))
}

pub fn warning(text: &str) -> String {
    render(Group::with_title(Level::WARNING.primary_title(text)))
}

#[derive(Clone, Copy)]
pub enum Severity {
    Remark,
    Error,
}

/// The source files that debug information names, each read once.
#[derive(Default)]
pub struct Sources(HashMap<String, Option<String>>);

impl Sources {
    pub fn remark(&mut self, remark: &Remark, severity: Severity) -> String {
        let blocker = remark.declined().and_then(|declined| declined.blocker());
        [Some(remark.source()), blocker]
            .into_iter()
            .flatten()
            .filter_map(Source::location)
            .for_each(|at| self.load(at));
        let text = |location: &Location| self.0[location.file()].as_deref();

        let level = match (severity, remark.declined()) {
            (Severity::Error, _) => Level::ERROR,
            (Severity::Remark, Some(_)) => Level::WARNING.with_name("missed"),
            (Severity::Remark, None) => Level::NOTE.with_name("vectorized"),
        };
        let title = match remark.declined() {
            Some(declined) => level.primary_title(declined.to_string()).id(declined.code()),
            None => level.primary_title(remark.stages().iter().join(", then ")),
        };
        let mut group = Group::with_title(title);
        if let Some(location) = remark.source().location() {
            group = quote(group, location, text(location), AnnotationKind::Primary, None);
        }
        if let Some(location) = blocker.and_then(Source::location) {
            group = quote(group, location, text(location), AnnotationKind::Context, Some("this stands in the way"));
        }
        group = group.element(Level::NOTE.message(format!("{}, for {}", loop_name(remark), remark.target())));
        let blocker =
            blocker.and_then(Source::name).map(|name| format!("`%{}` stands in the way", name.escape_debug()));
        let remedy = remark.declined().and_then(|declined| declined.remedy());
        render(
            group
                .elements(blocker.into_iter().chain(guards_and_rivals(remark)).map(|text| Level::NOTE.message(text)))
                .elements(remedy.map(|text| Level::HELP.message(text))),
        ) + "\n"
    }

    /// Debug information can name any path, so only a regular file is opened.
    fn load(&mut self, location: &Location) {
        let path = Path::new(location.file());
        let read = || String::from_utf8(Input::read(path, SOURCE_BYTES).ok()?.bytes).ok();
        self.0
            .entry(location.file().to_owned())
            .or_insert_with(|| (path != "-" && path.is_file()).then(read).flatten());
    }
}

/// A loop as its IR knows it. Control characters in the names are escaped.
pub fn loop_name(remark: &Remark) -> String {
    let header = remark.source().name().map(|name| format!("%{} ", printable(name))).unwrap_or_default();
    format!("loop {header}of `{}`", printable(remark.function()))
}

/// A sentence for each place where guards stand, and for each other loop that might have taken the lanes.
pub fn guards_and_rivals(remark: &Remark) -> impl Iterator<Item = String> {
    let guards = remark.guards().chunk_by(|one, other| one.is_before_nest() == other.is_before_nest()).map(|guards| {
        let place = if guards[0].is_before_nest() { "nest" } else { "loop" };
        format!("guards in front of the {place}: {}", guards.iter().format(", "))
    });
    let rivals = remark.rivals().iter().map(|rival| {
        let name = rival.source().name().map(|name| format!(" %{}", printable(name))).unwrap_or_default();
        let line = rival.source().location().map(|at| format!(" at line {}", at.line())).unwrap_or_default();
        format!("loop{name}{line} does not take the lanes: {rival}")
    });
    guards.chain(rivals)
}

pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn render(group: Group) -> String {
    Renderer::styled().render(&[group])
}

/// Adds the line at `location` with its word marked, or only the place if `text` does not have it.
fn quote<'a>(
    group: Group<'a>,
    location: &'a Location,
    text: Option<&'a str>,
    kind: AnnotationKind,
    label: Option<&'a str>,
) -> Group<'a> {
    let number = location.line() as usize;
    let line = text.and_then(|text| text.trim_start_matches('\u{feff}').lines().nth(number.checked_sub(1)?));
    match line.and_then(|line| Some((line, word_at(line, location.column())?))) {
        Some((line, word)) => group.element(
            Snippet::source(line).line_start(number).path(location.file()).annotation(kind.span(word).label(label)),
        ),
        None => {
            let origin = Origin::path(location.file()).line(number);
            group.element(
                location.column().into_iter().fold(origin, |origin, column| origin.char_column(column as usize)),
            )
        }
    }
}

/// The bytes of the word that starts in `column`, or without a column all of the line but its indentation.
fn word_at(line: &str, column: Option<u32>) -> Option<Range<usize>> {
    let Some(column) = column else { return Some(line.len() - line.trim_start().len()..line.len()) };
    let start = line.char_indices().map(|(place, _)| place).chain([line.len()]).nth(column as usize - 1)?;
    let is_apart = |&(place, c): &(usize, char)| place > 0 && !c.is_alphanumeric() && !"_.".contains(c);
    Some(start..line[start..].char_indices().find(is_apart).map_or(line.len(), |(place, _)| start + place))
}
