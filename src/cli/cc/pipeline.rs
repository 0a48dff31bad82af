//! Cuts clang's list of passes in two, at its loop vectorizer.

use std::path::Path;

use anyhow::{Context, Result};

use super::jobs::Job;

/// The passes that `job` would run on `module` before ours, and after.
pub fn halves(job: &Job, module: &Path) -> Result<[String; 2]> {
    // With any other action, the list may end in a pass that writes the module.
    let mut command = job.clone().unrecorded().doing("-emit-llvm-only").on_ir(module);
    let output = command.args(["-mllvm", "-print-pipeline-passes"]).output()?;
    cut(String::from_utf8_lossy(&output.stdout).trim())
        .context("this clang does not list its passes; version 18 or later does")
}

/// The vectorizer stands in a list of function passes, which each half gets a part of. It stays, for the loops that
/// we leave. `loop-load-elim` also runs early: it turns a load of the last iteration's store into a phi, which we can
/// often carry in lanes.
fn cut(pipeline: &str) -> Option<[String; 2]> {
    let (before, after) = pipeline.split_at(pipeline.find(",loop-vectorize<")? + 1);
    Some([format!("{before}loop-load-elim)"), format!("function<eager-inv>({after}")])
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_half_is_a_whole_pipeline() {
        let halves =
            super::cut("globalopt,function<eager-inv>(loop(rotate),loop-vectorize<a;b;>,instcombine),globaldce");
        assert_eq!(
            halves.unwrap(),
            [
                "globalopt,function<eager-inv>(loop(rotate),loop-load-elim)",
                "function<eager-inv>(loop-vectorize<a;b;>,instcombine),globaldce"
            ]
        );
    }
}
