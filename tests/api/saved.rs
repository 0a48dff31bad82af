//! What a server needs of kernels: saving and loading them, and naming them to profilers.

#![expect(unsafe_code, reason = "loading is unsafe")]

use vplan::{Effects, Error, ErrorKind, Function, HostFunction, Kernel, Options, Target, Type};

use crate::axpy;

fn load(bytes: &[u8]) -> Result<Kernel, Error> {
    // SAFETY: the bytes are from `save`, or are those with damage.
    unsafe { Kernel::load(bytes) }
}

fn check_axpy(kernel: &Kernel) -> Error {
    let mut y = [1; 70];
    kernel.call::<()>((3, &[5; 70], &mut y)).unwrap();
    assert_eq!((kernel.name(), kernel.parameters(), y), ("axpy", axpy().parameters(), [16; 70]));
    assert_eq!(kernel.call::<()>((3, &[5u8; 70], &mut y)).unwrap_err().kind(), ErrorKind::Signature);
    let error = kernel.call::<()>((3, &[5; 71], &mut y)).unwrap_err();
    assert_eq!((error.kind(), error.tag()), (ErrorKind::OutOfBounds, Some(7)));
    error
}

#[test]
fn a_loaded_kernel_does_what_the_saved_one_did() {
    let kernel = axpy().jit(&Options::new()).unwrap();
    let (bytes, error, size) = (kernel.save().unwrap(), check_axpy(&kernel), kernel.code_size());
    drop(kernel);
    let loaded = load(&bytes).unwrap();
    assert_eq!((check_axpy(&loaded), loaded.code_size(), loaded.save().unwrap()), (error, size, bytes));
}

#[test]
fn any_damage_is_refused() {
    let bytes = axpy().jit(&Options::new()).unwrap().save().unwrap();
    for place in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[place] ^= 1 << (place % 8);
        assert_eq!([&damaged, &bytes[..place]].map(|bytes| load(bytes).unwrap_err().kind()), [ErrorKind::Input; 2]);
    }
    let later = [&bytes[..14], &[2], &bytes[15..]].concat();
    assert_eq!(load(&later).unwrap_err().message(), "the saved kernel has version 2, and this library reads version 1");
}

#[test]
fn kernels_of_version_1_load_where_they_can_run() {
    let is_unix = vplan::System::HOST == vplan::System::Unix;
    let files: [(&[u8], _); 2] = [
        (include_bytes!("saved/axpy-1-haswell.kernel"), cfg!(target_arch = "x86_64")),
        (include_bytes!("saved/axpy-1-cortex-a72.kernel"), cfg!(target_arch = "aarch64")),
    ];
    for (bytes, is_own) in files {
        match load(bytes) {
            Ok(kernel) => assert!(check_axpy(&kernel).location().is_some() && is_own && is_unix),
            Err(error) => assert!(error.message().contains("cannot run here") && !(is_own && is_unix), "{error}"),
        }
    }
}

#[test]
fn what_belongs_to_this_process_is_not_saved() {
    extern "C" fn twice(x: i32) -> i32 {
        2 * x
    }
    let twice = HostFunction::new("twice", twice as extern "C" fn(i32) -> i32, Effects::None);
    let calls =
        Function::build("calls", |b| b.return_value(b.call(&twice, &[b.parameter("x", Type::I32)]).unwrap())).unwrap();
    assert!(calls.jit(&Options::new()).unwrap().save().unwrap_err().message().contains("calls a host function"));
    let interpreted = axpy().jit(&Options::new().target(Target::named(crate::FOREIGN).unwrap())).unwrap();
    assert!(interpreted.save().unwrap_err().message().contains("has no machine code"));
    assert_eq!(interpreted.code_size(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn the_perf_map_gets_a_line_for_each_kernel() {
    let kernel = Function::build("two\nlines", |_| {}).unwrap().jit(&Options::new()).unwrap();
    kernel.add_to_perf_map().unwrap();
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert!(
        map.ends_with(&format!("{:x} {:x} two\\nlines\n", kernel.address().unwrap().addr(), kernel.code_size())),
        "{map}"
    );
}
