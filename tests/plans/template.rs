//! A short notation for loops, which expands to LLVM IR.
//!
//! `== name` starts a loop. After the name, `either` says that it need not vectorize, and `counts` adds trip counts
//! to the usual ones. The lines that follow are the body of a loop over `i64 %i` from 0 to `%n`. `%x` and `%y` are
//! integers; `a`, `b` and `c` are separate arrays; `p` and `q` may overlap; and `sized` has 256 readable bytes.
//!
//! | Notation | Meaning |
//! |---|---|
//! | `i32 a[2*%i+1]` | as an operand, loads that element; `%u = load i32 a[..]` names it |
//! | `store i32 %v, c[%i]` | stores one |
//! | `%s = phi i32 5, %t` | is 5 at first, and then the last iteration's `%t` |
//! | `if %c` .. `end` | runs the lines between under a condition |
//! | `exit %c, %v` | returns `%v` if `%c` holds |
//! | `while %c` | goes on while `%c` holds, whatever `%n` is |
//! | `ret i32 %t` | returns this after the last iteration |

use std::fmt::Write;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// A loop from the files in `loops/`.
pub struct Loop {
    pub name: &'static str,
    pub must_vectorize: bool,
    pub extra_counts: Vec<u64>,
    /// The function around it, as LLVM IR.
    pub text: String,
}

const FILES: [(&str, &str); 9] = [
    ("sums", include_str!("loops/sums.loops")),
    ("searches", include_str!("loops/searches.loops")),
    ("exits", include_str!("loops/exits.loops")),
    ("memory", include_str!("loops/memory.loops")),
    ("lanes", include_str!("loops/lanes.loops")),
    ("beyond", include_str!("loops/beyond.loops")),
    ("everyday", include_str!("loops/everyday.loops")),
    ("near_misses", include_str!("loops/near_misses.loops")),
    ("regressions", include_str!("loops/regressions.loops")),
];

/// The loops of the file with this stem.
pub fn loops_in(stem: &str) -> impl Iterator<Item = Loop> {
    sections().filter(move |(file, _)| *file == stem).map(|(_, section)| written(section))
}

/// The loop with this name.
pub fn named(name: &str) -> Loop {
    let found = sections().find(|(_, section)| section.split_whitespace().next() == Some(name));
    written(found.unwrap_or_else(|| panic!("there is no loop named {name}")).1)
}

fn sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.into_iter().flat_map(|(stem, text)| text.split("\n== ").skip(1).map(move |section| (stem, section)))
}

/// The loop whose name and lines are `section`.
pub fn written(section: &'static str) -> Loop {
    let mut lines = section.lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
    let heading: Vec<&str> = lines.next().expect("a heading").split(' ').collect();
    let mut expansion = Expansion { again: "%below".into(), result: "void".into(), ..Expansion::default() };
    lines.for_each(|line| expansion.line(line));
    Loop {
        name: heading[0],
        must_vectorize: !heading.contains(&"either"),
        extra_counts: heading.iter().filter_map(|word| word.parse().ok()).collect(),
        text: expansion.finish(),
    }
}

static ELEMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(, )?(\w+) (\w+)\[(?:(-?\d+)\*)?([%\w]+)([+-]\d+)?\]").unwrap());

#[derive(Default)]
struct Expansion {
    body: String,
    exits: String,
    open_conditions: Vec<u32>,
    again: String,
    result: String,
    last_number: u32,
}

impl Expansion {
    fn line(&mut self, line: &str) {
        self.last_number += 1;
        let number = self.last_number;
        let expanded = match line.split([' ', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
            [name, "=", "phi", ty, start, next] => format!("{name} = phi {ty} [ {start}, %entry ], [ {next}, %latch ]"),
            [name, "=", "load", ty, element] => self.load(name, ty, element),
            ["store", ty, value, element] if element.ends_with(']') => {
                let value = self.operands(&format!("{ty} {value}"), true);
                format!("store {value}, {}", self.address(ty, element))
            }
            ["if", condition] => {
                self.open_conditions.push(number);
                format!("br i1 {condition}, label %then{number}, label %end{number}\nthen{number}:")
            }
            ["end"] => format!("br label %end{0}\nend{0}:", self.open_conditions.pop().expect("an `if`")),
            ["exit", condition, value] => {
                write!(self.exits, ", [ {value}, %leave{number} ]").unwrap();
                format!(
                    "br i1 {condition}, label %leave{number}, label %stay{number}\nleave{number}:\nbr label %exit\nstay{number}:"
                )
            }
            ["while", condition] => return self.again = condition.into(),
            ["ret", ty, value] => {
                return (self.result, self.exits) = (ty.into(), format!("[ {value}, %latch ]{}", self.exits));
            }
            _ => self.operands(line, line.contains("select") || line.contains("call")),
        };
        writeln!(self.body, "{expanded}").unwrap();
    }

    /// Replaces each element with a value that it loads first. Only a select or a call has a type after a comma.
    fn operands(&mut self, line: &str, all_have_types: bool) -> String {
        let replace = |found: &Captures| {
            self.last_number += 1;
            let (name, ty, comma) = (format!("%loaded{}", self.last_number), &found[2], found.get(1).is_some());
            let load = self.load(&name, ty, &found[0][found[0].rfind(' ').unwrap() + 1..]);
            writeln!(self.body, "{load}").unwrap();
            match (comma, all_have_types) {
                (true, false) => format!(", {name}"),
                (true, true) => format!(", {ty} {name}"),
                (false, _) => format!("{ty} {name}"),
            }
        };
        ELEMENT.replace_all(line, replace).into_owned()
    }

    fn load(&mut self, name: &str, ty: &str, element: &str) -> String {
        format!("{name} = load {ty}, {}", self.address(ty, element))
    }

    fn address(&mut self, ty: &str, element: &str) -> String {
        self.last_number += 1;
        let (number, typed) = (self.last_number, format!("{ty} {element}"));
        let found = ELEMENT.captures(&typed).expect("an element");
        let mut index = found[5].to_owned();
        for (name, op, operand) in [("scaled", "mul", found.get(4)), ("moved", "add", found.get(6))] {
            let Some(operand) = operand.map(|operand| operand.as_str().trim_start_matches('+')) else { continue };
            writeln!(self.body, "%{name}{number} = {op} nsw i64 {index}, {operand}").unwrap();
            index = format!("%{name}{number}");
        }
        writeln!(self.body, "%at{number} = getelementptr inbounds {ty}, ptr %{}, i64 {index}", &found[3]).unwrap();
        format!("ptr %at{number}")
    }

    fn finish(self) -> String {
        let Self { body, exits, again, result, .. } = self;
        let (nothing, exit) = match &result[..] {
            "void" => ("", "ret void".into()),
            ty => ("poison", format!("%result = phi {ty} {exits}\nret {ty} %result")),
        };
        format!(
            "declare i32 @mix(i32) nounwind willreturn memory(none)
declare {{ i32, i16 }} @split(i32) nounwind willreturn memory(none)
define {result} @kernel(i64 %n, ptr noalias %a, ptr noalias %b, ptr noalias %c, ptr %p, ptr %q,
    ptr noalias dereferenceable(256) %sized, i64 %x, i64 %y) {{
entry:
%any = icmp sgt i64 %n, 0
br i1 %any, label %loop, label %skip
skip:
ret {result} {nothing}
loop:
%i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
{body}br label %latch
latch:
%i.next = add nuw nsw i64 %i, 1
%below = icmp ne i64 %i.next, %n
br i1 {again}, label %loop, label %exit
exit:
{exit}
}}
"
        )
    }
}
