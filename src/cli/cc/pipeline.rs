//! Cuts clang's list of passes in two, at its loop vectorizer.

use std::path::Path;

use anyhow::{Context, Result};

use super::jobs::Job;

/// The passes that `job` would run on `module` before the loop vectorizer, and those that it would run after.
pub fn halves(job: &Job, module: &Path) -> Result<[String; 2]> {
    let mut command = job.on_ir(module);
    let output =
        command.args(["-mllvm", "-print-pipeline-passes", "-o"]).arg(module.with_extension("none")).output()?;
    cut(String::from_utf8_lossy(&output.stdout).trim())
        .context("this clang does not list its passes; version 18 or later does")
}

/// The vectorizer stands in a list of function passes, which each half gets a part of.
fn cut(pipeline: &str) -> Option<[String; 2]> {
    let (before, rest) = pipeline.split_once(",loop-vectorize<")?;
    let (_, after) = rest.split_once(">,")?;
    Some([format!("{before})"), format!("function<eager-inv>({after}")])
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_half_is_a_whole_pipeline() {
        let halves =
            super::cut("globalopt,function<eager-inv>(loop(rotate),loop-vectorize<a;b;>,instcombine),globaldce");
        assert_eq!(
            halves.unwrap(),
            ["globalopt,function<eager-inv>(loop(rotate))", "function<eager-inv>(instcombine),globaldce"]
        );
    }
}
