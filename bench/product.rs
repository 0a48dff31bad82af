//! Times a naive matrix product from the builder beside one thread of OpenBLAS, from Debian's `libopenblas0-serial`.

#![expect(unsafe_code, reason = "calls OpenBLAS")]

use std::ffi::{c_char, c_int, c_void};
use std::time::{Duration, Instant};

use vplan::{Error, Function, Options, Permission, Type};

type Sgemm =
    unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, f32, *const f32, i32, *const f32, i32, f32, *mut f32, i32);

const ROW_MAJOR: i32 = 101;
const AS_IT_IS: i32 = 111;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<Sgemm>;
}

fn product() -> Result<Function, Error> {
    Function::build("product", |b| {
        let n = b.parameter("n", Type::U64);
        let (left, right, out) =
            (b.slice("left", Type::F32), b.slice("right", Type::F32), b.slice_mut("out", Type::F32));
        b.allow(Permission::Contract, || {
            b.for_range(0, n, |i| {
                b.for_range(0, n, |j| {
                    let sum = b.variable("sum", 0f32);
                    b.for_range(0, n, |k| sum.set(sum.get() + left.get(i * n + k) * right.get(k * n + j)));
                    out.set(i * n + j, sum.get());
                });
            });
        });
    })
}

fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn main() -> Result<(), Error> {
    // SAFETY: the library has this function, with that signature.
    let sgemm = unsafe { dlsym(dlopen(c"libopenblas.so.0".as_ptr(), 2), c"cblas_sgemm".as_ptr()) };
    let sgemm = sgemm.expect("OpenBLAS is installed");
    let (function, options) = (product()?, Options::new());
    let kernel = function.jit(&options)?;
    let chosen = kernel.remarks().iter().flat_map(|remark| remark.schedules()).filter(|schedule| schedule.is_chosen());
    chosen.for_each(|schedule| println!("{schedule}"));
    println!("compiles in {:.1?}", (0..20).map(|_| time(|| function.jit(&options))).min().unwrap_or_default());
    for n in [64, 256, 1000] {
        // Sums of small integers are exact in any order.
        let table = |step: usize| (0..n * n).map(|i| (i * step % 7) as f32).collect::<Vec<_>>();
        let (left, right, mut ours, mut theirs, side) = (table(3), table(5), table(0), table(0), n as i32);
        let mut fastest = [Duration::MAX; 2];
        for _ in 0..(5 + 200_000_000 / n.pow(3)) {
            fastest[0] = fastest[0].min(time(|| kernel.call::<()>((n as u64, &left, &right, &mut ours))));
            let (x, y, z) = (left.as_ptr(), right.as_ptr(), theirs.as_mut_ptr());
            // SAFETY: each table has `side` rows of `side` elements.
            let blas = || unsafe {
                sgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, side, side, side, 1.0, x, side, y, side, 0.0, z, side)
            };
            fastest[1] = fastest[1].min(time(blas));
        }
        assert!(ours == theirs, "the products differ");
        let [ours, theirs] = fastest.map(|time| 2e-9 * n.pow(3) as f64 / time.as_secs_f64());
        println!("n = {n}: {ours:.1} GFLOPS, {:.0}% of OpenBLAS's {theirs:.1}", 100.0 * ours / theirs);
    }
    Ok(())
}
