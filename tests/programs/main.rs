//! Real compilers' output, vectorized and run. The larger programs are checked by the script `large`.

mod built;
mod cc;
mod drop_in;
mod images;
mod linking;
mod manual;
mod math;
mod near_misses;
mod numbers;
mod rust;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

const VPLAN: &str = env!("CARGO_BIN_EXE_vplan");

/// What makes clang leave loops as a vectorizer gets them.
const SCALAR: &str = "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops";

/// A scratch folder with copies of some inputs.
struct Folder(TempDir);

impl Folder {
    fn with(inputs: &[&str]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for input in inputs {
            std::fs::copy(Path::new("tests/programs/inputs").join(input), folder.path(input)).unwrap();
        }
        folder
    }

    /// A folder with one file.
    fn holding(name: &str, text: &str) -> Self {
        let folder = Self::with(&[]);
        folder.write(name, text);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a shell command in which `$VPLAN` is the command under test.
    fn attempt(&self, command: &str) -> Output {
        Command::new("sh").args(["-c", command]).env("VPLAN", VPLAN).current_dir(&self.0).output().unwrap()
    }

    /// The same, where it must succeed. Returns all that it printed.
    fn run(&self, command: &str) -> String {
        let output = self.attempt(command);
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{command}\n{printed}");
        printed
    }
}

/// The `N` of the first `vectorized N of M loops`.
fn vectorized_count(printed: &str) -> usize {
    let mut counts = printed.split("vectorized ").filter_map(|rest| rest.split_once(" of ")?.0.parse().ok());
    counts.next().unwrap()
}
