//! What `opt` and our vectorizer have to say, in the form that clang gives it.

use anyhow::Result;
use itertools::Itertools;
use regex_lite::Regex;
use vplan::Remark;

use super::jobs::Job;

/// The pass whose name our remarks go under, since tools look for it.
const PASS: &str = "loop-vectorize";

/// What `-Rpass` and `-pass-remarks` go on with, for each kind of remark.
const KINDS: [&str; 3] = ["", "-missed", "-analysis"];
const PASSED: usize = 0;
const ANALYSIS: usize = 2;

/// A line from `opt`.
pub enum Message {
    Remark {
        place: String,
        text: String,
    },
    /// The passes warn only of a pragma that they could not meet.
    UnmetPragma {
        place: String,
    },
    Other(String),
}

pub fn parse(said: &str) -> Vec<Message> {
    let located = Regex::new(r"^(remark|warning): (.*?:\d+:\d+): (.*)$").expect("the pattern is valid");
    let message = |line| match located.captures(line).map(|found| found.extract().1) {
        Some(["remark", place, text]) => Message::Remark { place: place.into(), text: text.into() },
        Some([_, place, _]) => Message::UnmetPragma { place: place.into() },
        None => Message::Other(line.into()),
    };
    said.lines().map(message).collect()
}

impl Message {
    pub fn is_unmet_pragma(&self) -> bool {
        matches!(self, Self::UnmetPragma { .. })
    }

    /// Whether clang's `diagnostic` is about the same place. The two may spell the file's folder differently.
    pub fn is_at(&self, diagnostic: &str) -> bool {
        let (Self::Remark { place, .. } | Self::UnmetPragma { place }) = self else { return false };
        diagnostic.contains(&format!("{}: ", place.rsplit('/').next().unwrap_or(place)))
    }
}

/// For each of [`KINDS`], the passes whose remarks are asked for.
#[derive(Default)]
pub struct Wanted([Option<Regex>; 3]);

impl Wanted {
    pub fn of(job: &Job) -> Result<Self> {
        let [passed, missed, analysis] = KINDS.map(|kind| {
            let all = (job.has(&format!("-Rpass{kind}")) || job.has("-Reverything")).then_some(".*");
            job.value(&format!("-Rpass{kind}="))
                .or(all)
                .filter(|_| !job.has(&format!("-Rno-pass{kind}")))
                .map(Regex::new)
        });
        Ok(Self([passed.transpose()?, missed.transpose()?, analysis.transpose()?]))
    }

    fn patterns(&self) -> impl Iterator<Item = (&str, &Regex)> {
        KINDS.into_iter().zip(&self.0).filter_map(|(kind, passes)| Some((kind, passes.as_ref()?)))
    }

    pub fn any(&self) -> bool {
        self.patterns().next().is_some()
    }

    /// What asks `opt` for the same.
    pub fn options(&self) -> impl Iterator<Item = String> {
        self.patterns().map(|(kind, passes)| format!("-pass-remarks{kind}={passes}"))
    }

    /// A loop that we decline is not yet missed, since LLVM's vectorizer comes after ours.
    pub fn our_remark(&self, remark: &Remark) -> Option<String> {
        let (kind, text) = match (remark.stages().first(), remark.declined()) {
            (Some(main), _) => {
                let scale = if main.is_scalable() { "vscale x " } else { "" };
                let factors = format!("vectorization width: {scale}{}, interleaved count: {}", main.vf(), main.uf());
                (PASSED, format!("vectorized loop ({factors})"))
            }
            (None, declined) => (ANALYSIS, format!("vplan leaves this loop to LLVM: {}", declined?)),
        };
        self.0[kind].as_ref().filter(|passes| passes.is_match(PASS))?;
        let place = remark.source().location().map(|location| format!("{location}: ")).unwrap_or_default();
        Some(format!("{place}remark: {text} [-Rpass{}={PASS}]", KINDS[kind]))
    }

    /// `opt` does not say which pass remarks, so a remark names an option only if no other can have asked for it.
    pub fn passed_on(&self, message: &Message) -> Option<String> {
        match message {
            Message::Remark { text, .. } if !self.any() || text.ends_with("has already been vectorized") => None,
            // `opt` gives the causes of an unmet pragma unasked.
            Message::Remark { text, .. } if self.0[ANALYSIS].is_none() && text.starts_with("loop not vectorized: ") => {
                None
            }
            Message::Remark { place, text } => {
                let option = self.patterns().exactly_one().map(|(kind, passes)| format!(" [-Rpass{kind}={passes}]"));
                Some(format!("{place}: remark: {text}{}", option.unwrap_or_default()))
            }
            Message::UnmetPragma { .. } => None,
            Message::Other(line) => Some(line.clone()),
        }
    }
}
