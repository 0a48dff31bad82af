//! A system that gives no executable memory.

use std::process::Command;

use vplan::{Options, Target};

/// Stands in for a policy such as SELinux's. Programs are loaded before it takes effect.
const POLICY: &str = "#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
int mprotect(void *at, size_t size, int access) {
  return access & PROT_EXEC ? (errno = EACCES, -1) : syscall(SYS_mprotect, at, size, access);
}";

#[test]
#[ignore = "needs cc"]
fn the_jit_interprets_and_says_why() {
    if std::env::var_os("VPLAN_MEMORY_IS_DENIED").is_some() {
        let kernel = crate::axpy().jit(&Options::new().target(Target::named("haswell").unwrap())).unwrap();
        assert!(kernel.fallback().unwrap().contains("cannot map executable memory: Permission denied"));
        let mut y = [1; 20];
        kernel.call::<()>((3, &[2; 20], &mut y)).unwrap();
        return assert_eq!(y, [7; 20]);
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("policy.c"), POLICY).unwrap();
    let mut compiler = Command::new("cc");
    assert!(
        compiler
            .args(["-shared", "-fPIC", "policy.c", "-o", "policy.so"])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--ignored", "the_jit_interprets_and_says_why"]).env("VPLAN_MEMORY_IS_DENIED", "1");
    let said =
        String::from_utf8(again.env("LD_PRELOAD", folder.path().join("policy.so")).output().unwrap().stdout).unwrap();
    assert!(said.contains("1 passed"), "{said}");
}
