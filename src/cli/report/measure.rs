//! One measure's paragraph of a report. Lower is better.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::{Data, Median, Statistics};

/// One measure of the programs that are in both runs.
pub struct Measure<'a> {
    pub name: &'static str,
    pub changes: Vec<Change<'a>>,
    /// Whether it gets more than totals and counts.
    pub has_statistics: bool,
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub name: &'a str,
    pub before: u64,
    pub after: u64,
}

impl Change<'_> {
    fn difference(&self) -> f64 {
        self.after as f64 - self.before as f64
    }

    fn relative(&self) -> f64 {
        if self.before == 0 { 0.0 } else { self.difference() / self.before as f64 }
    }
}

impl<'a> Measure<'a> {
    /// The changes that helped and those that hurt.
    fn affected(&self) -> (Vec<Change<'a>>, Vec<Change<'a>>) {
        self.changes
            .iter()
            .filter(|change| change.before != change.after)
            .partition(|change| change.after < change.before)
    }

    /// A line for each program that changed, from the most helped to the most hurt.
    pub fn listed(&self) -> Vec<String> {
        let (helped, hurt) = self.affected();
        let ordered = helped.into_iter().chain(hurt).sorted_by(|x, y| x.relative().total_cmp(&y.relative()));
        let line = |change: Change| {
            let verdict = if change.after < change.before { "helped:" } else { "HURT:  " };
            format!("{} {verdict} {}: {}", self.name, change.name, totals(&[change]))
        };
        ordered.map(line).collect()
    }

    fn write_intervals(&self, out: &mut Formatter, affected: &[Change]) -> fmt::Result {
        let name = self.name;
        let absolute = confidence_interval(affected.iter().map(Change::difference).collect());
        let relative = confidence_interval(affected.iter().map(Change::relative).collect());
        writeln!(out, "95% mean confidence interval for {name} value: {:.2} {:.2}", absolute.0, absolute.1)?;
        writeln!(
            out,
            "95% mean confidence interval for {name} %-change: {} {}",
            percent(relative.0),
            percent(relative.1)
        )?;
        let has_zero = |(least, greatest): (f64, f64)| least < 0.0 && greatest > 0.0;
        let doubt = match () {
            () if has_zero(absolute) => "value mean confidence interval includes 0",
            () if has_zero(relative) => "%-change mean confidence interval includes 0",
            () if (absolute.0 < 0.0) != (relative.0 < 0.0) => {
                "value mean confidence interval and %-change mean confidence interval disagree"
            }
            () => {
                let verdict = if absolute.0 < 0.0 { "helped" } else { "HURT" };
                return writeln!(out, "{}{} are {verdict}.", name[..1].to_uppercase(), &name[1..]);
            }
        };
        writeln!(out, "Inconclusive result ({doubt}).")
    }
}

impl Display for Measure<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (helped, hurt) = self.affected();
        let affected = [&helped[..], &hurt].concat();
        writeln!(out, "total {} in shared programs: {}", self.name, totals(&self.changes))?;
        writeln!(out, "{} in affected programs: {}", self.name, totals(&affected))?;
        writeln!(out, "helped: {}\nHURT: {}", helped.len(), hurt.len())?;
        if !self.has_statistics {
            return Ok(());
        }
        for (group, label, gap) in [(&helped, "helped", ""), (&hurt, "HURT", "  ")] {
            if group.len() > 2 || !helped.is_empty() && !hurt.is_empty() {
                let [least, greatest, mean, median] = spread(group, Change::difference);
                writeln!(
                    out,
                    "{label} stats (abs){gap} min: {least} max: {greatest} x̄: {mean:.2} x̃: {}",
                    median.trunc()
                )?;
                let [least, greatest, mean, median] = spread(group, Change::relative).map(percent);
                writeln!(out, "{label} stats (rel){gap} min: {least} max: {greatest} x̄: {mean} x̃: {median}")?;
            }
        }
        if affected.len() > 3 { self.write_intervals(out, &affected) } else { Ok(()) }
    }
}

fn totals(changes: &[Change]) -> String {
    let before: u128 = changes.iter().map(|change| u128::from(change.before)).sum();
    let after: u128 = changes.iter().map(|change| u128::from(change.after)).sum();
    if before == 0 || after == 0 {
        return format!("{before} -> {after}");
    }
    format!("{before} -> {after} ({})", percent(after as f64 / before as f64 - 1.0))
}

fn percent(fraction: f64) -> String {
    if fraction != 0.0 && fraction.abs() < 0.0001 { "<.01%".into() } else { format!("{:.2}%", fraction * 100.0) }
}

/// The least, greatest, mean and median magnitude.
fn spread<'a>(changes: &[Change<'a>], value: fn(&Change<'a>) -> f64) -> [f64; 4] {
    let sample = changes.iter().map(|change| value(change).abs()).collect_vec();
    [Statistics::min(&sample), Statistics::max(&sample), Statistics::mean(&sample), Data::new(sample).median()]
}

/// Where the mean is, with 95% confidence.
fn confidence_interval(sample: Vec<f64>) -> (f64, f64) {
    let count = sample.len() as f64;
    let t = StudentsT::new(0.0, 1.0, count - 1.0).map_or(f64::INFINITY, |student| student.inverse_cdf(0.975));
    let (mean, margin) = (Statistics::mean(&sample), t * Statistics::std_dev(&sample) / count.sqrt());
    (mean - margin, mean + margin)
}
