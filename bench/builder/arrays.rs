//! The loops of an array language.

use vplan::Type::*;

use crate::{Given, ROWS, Race, bools, bytes, floats, ints, none, zeros};

pub fn run(race: &mut Race) {
    element_wise(race);
    shapes(race);
    scans(race);
    nests(race);
}

fn element_wise(race: &mut Race) {
    race.run(
        "scale_and_add",
        (floats(ROWS), floats(ROWS), 1.5, zeros::<f32>(ROWS)),
        |b, Given { x, y, k, out }| b.for_range(0, out.len(), |i| out.set(i, k * x.get(i) + y.get(i))),
        |x, y, k, out| {
            for i in 0..out.len() {
                out[i] = k * x[i] + y[i];
            }
        },
    );
    race.run(
        "round_to_samples",
        (floats(ROWS), none(), 9000.0, zeros::<i16>(ROWS)),
        |b, Given { x, k, out, .. }| b.for_range(0, out.len(), |i| out.set(i, (x.get(i) * k).round().cast(I16))),
        |x, _, k, out| {
            for i in 0..out.len() {
                out[i] = (x[i] * k).round() as i16;
            }
        },
    );
    race.run(
        "ramp",
        (floats(0), none(), 0.25, zeros::<f32>(ROWS)),
        |b, Given { k, out, .. }| b.for_range(0, out.len(), |i| out.set(i, i.cast(F32) * k)),
        |_, _, k, out| {
            for i in 0..out.len() {
                out[i] = i as f32 * k;
            }
        },
    );
    race.run(
        "assign_where",
        (floats(ROWS), bools(), 0.0, zeros::<f32>(ROWS)),
        |b, Given { x, y, out, .. }| b.for_range(0, out.len(), |i| b.if_then(y.get(i), || out.set(i, x.get(i)))),
        |x, y, _, out| {
            for i in 0..out.len() {
                if y[i] {
                    out[i] = x[i];
                }
            }
        },
    );
    race.run(
        "magnitudes",
        (floats(2 * ROWS), none(), 0.0, zeros::<f32>(ROWS)),
        |b, Given { x, out, .. }| {
            b.for_range(0, out.len(), |i| {
                out.set(i, (x.get(2 * i) * x.get(2 * i) + x.get(2 * i + 1) * x.get(2 * i + 1)).sqrt())
            })
        },
        |x, _, _, out| {
            for i in 0..out.len() {
                out[i] = (x[2 * i] * x[2 * i] + x[2 * i + 1] * x[2 * i + 1]).sqrt();
            }
        },
    );
    race.run(
        "bin_floats",
        (floats(ROWS), none(), 12.5, zeros::<u32>(128)),
        |b, Given { x, k, out, .. }| {
            b.for_range(0, x.len(), |i| {
                let bin = ((x.get(i) + 5.0) * k).cast(I32).max(0).min(127);
                out.set(bin, out.get(bin) + 1);
            })
        },
        |x, _, k, out| {
            for i in 0..x.len() {
                out[(((x[i] + 5.0) * k) as i32).clamp(0, 127) as usize] += 1;
            }
        },
    );
}

fn shapes(race: &mut Race) {
    race.run(
        "reverse",
        (floats(ROWS), none(), 0.0, zeros::<f32>(ROWS)),
        |b, Given { x, out, .. }| b.for_range(0, out.len(), |i| out.set(i, x.get(x.len() - 1 - i))),
        |x, _, _, out| {
            for i in 0..out.len() {
                out[i] = x[x.len() - 1 - i];
            }
        },
    );
    race.run(
        "repeat_each",
        (floats(ROWS), none(), 0.0, zeros::<f32>(ROWS)),
        |b, Given { x, out, .. }| b.for_range(0, out.len(), |i| out.set(i, x.get(i / 3))),
        |x, _, _, out| {
            for i in 0..out.len() {
                out[i] = x[i / 3];
            }
        },
    );
    race.run(
        "broadcast_row",
        (floats(ROWS), floats(3), 0.0, zeros::<f32>(ROWS)),
        |b, Given { x, y, out, .. }| b.for_range(0, out.len(), |i| out.set(i, x.get(i) * y.get(i % 3))),
        |x, y, _, out| {
            for i in 0..out.len() {
                out[i] = x[i] * y[i % 3];
            }
        },
    );
    race.run(
        "stride_zero",
        (vec![0u64], floats(ROWS), 0, zeros::<f32>(ROWS)),
        |b, Given { y, k, out, .. }| b.for_range(0, out.len(), |i| out.set(i, y.get(i) * y.get(i * k))),
        |_, y, k, out| {
            for i in 0..out.len() {
                out[i] = y[i] * y[i * k as usize];
            }
        },
    );
    race.run(
        "rotate",
        (vec![0u64], floats(ROWS), 1000, zeros::<f32>(ROWS)),
        |b, Given { y, k, out, .. }| b.for_range(0, out.len(), |i| out.set(i, y.get((i + k) % y.len()))),
        |_, y, k, out| {
            for i in 0..out.len() {
                out[i] = y[(i + k as usize) % y.len()];
            }
        },
    );
    race.run(
        "take_of_nibbles",
        (bytes(ROWS), bytes(16), 0, zeros::<u8>(ROWS)),
        |b, Given { x, y, out, .. }| b.for_range(0, out.len(), |i| out.set(i, y.get(x.get(i) & 15))),
        |x, y, _, out| {
            for i in 0..out.len() {
                out[i] = y[usize::from(x[i] & 15)];
            }
        },
    );
    race.run(
        "differences",
        (floats(ROWS + 1), none(), 0.0, zeros::<f32>(ROWS)),
        |b, Given { x, out, .. }| b.for_range(0, out.len(), |i| out.set(i, x.get(i + 1) - x.get(i))),
        |x, _, _, out| {
            for i in 0..out.len() {
                out[i] = x[i + 1] - x[i];
            }
        },
    );
}

fn scans(race: &mut Race) {
    race.run(
        "running_sum",
        (ints(), none(), 0, zeros::<i32>(ROWS)),
        |b, Given { x, out, .. }| {
            let s = b.variable("s", 0i32);
            b.for_range(0, x.len(), |i| {
                s.set(s.get() + x.get(i));
                out.set(i, s.get());
            });
            b.return_value(s.get());
        },
        |x, _, _, out| {
            let mut s = 0i32;
            for i in 0..x.len() {
                s += x[i];
                out[i] = s;
            }
            s
        },
    );
    race.run(
        "running_greatest",
        (floats(ROWS), none(), 0.0, zeros::<f32>(ROWS)),
        |b, Given { x, out, .. }| {
            let s = b.variable("s", f32::MIN);
            b.for_range(0, x.len(), |i| {
                b.if_then(x.get(i).gt(s.get()), || s.set(x.get(i)));
                out.set(i, s.get());
            });
            b.return_value(s.get());
        },
        |x, _, _, out| {
            let mut s = f32::MIN;
            for i in 0..x.len() {
                if x[i] > s {
                    s = x[i];
                }
                out[i] = s;
            }
            s
        },
    );
    race.run(
        "smooth",
        (floats(ROWS), none(), 0.9, zeros::<f32>(ROWS)),
        |b, Given { x, k, out, .. }| {
            let s = b.variable("s", 0f32);
            b.for_range(0, x.len(), |i| {
                s.set(s.get() * k + x.get(i));
                out.set(i, s.get());
            });
            b.return_value(s.get());
        },
        |x, _, k, out| {
            let mut s = 0f32;
            for i in 0..x.len() {
                s = s * k + x[i];
                out[i] = s;
            }
            s
        },
    );
    race.run(
        "byte_dot",
        (bytes(ROWS), bytes(ROWS), 0, none()),
        |b, Given { x, y, .. }| {
            let s = b.variable("s", 0u32);
            b.for_range(0, x.len(), |i| s.set(s.get() + x.get(i).cast(U32) * y.get(i).cast(U32)));
            b.return_value(s.get());
        },
        |x, y, _, _| {
            let mut s = 0u32;
            for i in 0..x.len() {
                s += u32::from(x[i]) * u32::from(y[i]);
            }
            s
        },
    );
}

fn nests(race: &mut Race) {
    race.run(
        "filter",
        (floats(ROWS + 8), floats(8), 0.0, zeros::<f32>(ROWS)),
        |b, Given { x, y, out, .. }| {
            b.for_range(0, out.len(), |i| {
                let s = b.variable("s", 0f32);
                b.for_range(0u64, y.len(), |j| s.set(s.get() + x.get(i + j) * y.get(j)));
                out.set(i, s.get());
            })
        },
        |x, y, _, out| {
            for i in 0..out.len() {
                let mut s = 0.0;
                for j in 0..y.len() {
                    s += x[i + j] * y[j];
                }
                out[i] = s;
            }
        },
    );
    race.run(
        "matrix_times_vector",
        (floats(128 * 128), floats(128), 0.0, zeros::<f32>(128)),
        |b, Given { x, y, out, .. }| {
            b.for_range(0, out.len(), |i| {
                let s = b.variable("s", 0f32);
                b.for_range(0u64, y.len(), |j| s.set(s.get() + x.get(i * y.len() + j) * y.get(j)));
                out.set(i, s.get());
            })
        },
        |x, y, _, out| {
            for i in 0..out.len() {
                let mut s = 0.0;
                for j in 0..y.len() {
                    s += x[i * y.len() + j] * y[j];
                }
                out[i] = s;
            }
        },
    );
    race.run(
        "sums_of_triples",
        (floats(3 * ROWS), none(), 0.0, zeros::<f32>(ROWS)),
        |b, Given { x, out, .. }| {
            b.for_range(0, out.len(), |i| {
                let s = b.variable("s", 0f32);
                b.for_range(0u64, 3u64, |j| s.set(s.get() + x.get(i * 3 + j)));
                out.set(i, s.get());
            })
        },
        |x, _, _, out| {
            for i in 0..out.len() {
                let mut s = 0.0;
                for j in 0..3 {
                    s += x[i * 3 + j];
                }
                out[i] = s;
            }
        },
    );
    race.run(
        "small_products",
        (floats(16 * 1024), floats(16 * 1024), 0.0, zeros::<f32>(16 * 1024)),
        |b, Given { x, y, out, .. }| {
            b.for_range(0, out.len() / 16, |m| {
                b.for_range(0u64, 4u64, |i| {
                    b.for_range(0u64, 4u64, |j| {
                        let s = b.variable("s", 0f32);
                        b.for_range(0u64, 4u64, |t| {
                            s.set(s.get() + x.get(m * 16 + i * 4 + t) * y.get(m * 16 + t * 4 + j))
                        });
                        out.set(m * 16 + i * 4 + j, s.get());
                    })
                })
            })
        },
        |x, y, _, out| {
            for m in 0..out.len() / 16 {
                for i in 0..4 {
                    for j in 0..4 {
                        let mut s = 0.0;
                        for t in 0..4 {
                            s += x[m * 16 + i * 4 + t] * y[m * 16 + t * 4 + j];
                        }
                        out[m * 16 + i * 4 + j] = s;
                    }
                }
            }
        },
    );
}
