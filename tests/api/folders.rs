//! The folders of a crate import one another without circles.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use rstest::rstest;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path())
}

/// All the code under `path` that is not a test.
fn code(path: &Path) -> String {
    match path.file_stem().unwrap() == "tests" {
        true => String::new(),
        false if path.is_dir() => entries(path).map(|path| code(&path)).collect(),
        false => {
            std::fs::read_to_string(path).unwrap().lines().filter(|line| !line.trim_start().starts_with("//")).collect()
        }
    }
}

#[rstest]
fn no_folder_imports_one_that_imports_it(#[values("vplan/src", "lowering/src")] source: &str) {
    let import = Regex::new(r"crate::(\w+)").unwrap();
    let imports = |folder: PathBuf| {
        let imported = import.captures_iter(&code(&folder)).map(|found| found[1].to_owned()).collect();
        (folder.file_name().unwrap().to_string_lossy().into_owned(), imported)
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
    let mut left: BTreeMap<String, BTreeSet<String>> =
        entries(&root).filter(|path| path.is_dir()).map(imports).collect();
    assert!(left.len() > 5);
    while let Some(lowest) =
        left.keys().find(|&own| left[own].iter().all(|other| other == own || !left.contains_key(other)))
    {
        left.remove(&lowest.clone());
    }
    assert!(left.is_empty(), "{left:#?}");
}
