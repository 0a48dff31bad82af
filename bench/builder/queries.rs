//! The loops of a query engine.

use vplan::Type::*;

use crate::{Given, ROWS, Race, bools, bytes, column, ints, longs, none, zeros};

pub fn run(race: &mut Race) {
    filters(race);
    aggregates(race);
    projections(race);
}

fn filters(race: &mut Race) {
    race.run(
        "compare_to_bools",
        (ints(), none(), 500, zeros::<bool>(ROWS)),
        |b, Given { x, k, out, .. }| b.for_range(0, out.len(), |i| out.set(i, x.get(i).lt(k))),
        |x, _, k, out| {
            for i in 0..out.len() {
                out[i] = x[i] < k;
            }
        },
    );
    race.run(
        "compare_to_bitmap",
        (ints(), none(), 500, zeros::<u8>(ROWS / 8 + 1)),
        |b, Given { x, k, out, .. }| {
            b.for_range(0, x.len(), |i| out.set(i / 8, out.get(i / 8) | (x.get(i).lt(k).cast(U8) << (i % 8))))
        },
        |x, _, k, out| {
            for i in 0..x.len() {
                out[i / 8] |= u8::from(x[i] < k) << (i % 8);
            }
        },
    );
    race.run(
        "bitmap_at_offset",
        (longs(), none(), 3, zeros::<u8>(ROWS / 8 + 2)),
        |b, Given { x, k, out, .. }| {
            b.for_range(0, x.len(), |i| {
                let at = i + k.cast(U64);
                out.set(at / 8, out.get(at / 8) | (x.get(i).gt(500).cast(U8) << (at % 8)));
            })
        },
        |x, _, k, out| {
            for i in 0..x.len() {
                let at = i + k as usize;
                out[at / 8] |= u8::from(x[i] > 500) << (at % 8);
            }
        },
    );
    race.run(
        "selection_vector",
        (ints(), none(), 500, zeros::<u32>(ROWS)),
        |b, Given { x, k, out, .. }| {
            let s = b.variable("s", 0u64);
            b.for_range(0, x.len(), |i| {
                b.if_then(x.get(i).lt(k), || {
                    out.set(s.get(), i.cast(U32));
                    s.set(s.get() + 1);
                })
            });
            b.return_value(s.get());
        },
        |x, _, k, out| {
            let mut s = 0u64;
            for i in 0..x.len() {
                if x[i] < k {
                    out[s as usize] = i as u32;
                    s += 1;
                }
            }
            s
        },
    );
    race.run(
        "filter_by_bools",
        (longs(), bools(), 0, zeros::<i64>(ROWS)),
        |b, Given { x, y, out, .. }| {
            let s = b.variable("s", 0u64);
            b.for_range(0, x.len(), |i| {
                b.if_then(y.get(i), || {
                    out.set(s.get(), x.get(i));
                    s.set(s.get() + 1);
                })
            });
            b.return_value(s.get());
        },
        |x, y, _, out| {
            let mut s = 0u64;
            for i in 0..x.len() {
                if y[i] {
                    out[s as usize] = x[i];
                    s += 1;
                }
            }
            s
        },
    );
    race.run(
        "in_list",
        (ints(), none(), 0, zeros::<bool>(ROWS)),
        |b, Given { x, out, .. }| {
            b.for_range(0, out.len(), |i| {
                out.set(i, x.get(i).eq(3) | x.get(i).eq(141) | x.get(i).eq(592) | x.get(i).eq(653))
            })
        },
        |x, _, _, out| {
            for i in 0..out.len() {
                out[i] = x[i] == 3 || x[i] == 141 || x[i] == 592 || x[i] == 653;
            }
        },
    );
    race.run(
        "count_between",
        (ints(), none(), 250, none()),
        |b, Given { x, k, .. }| {
            let s = b.variable("s", 0u64);
            b.for_range(0, x.len(), |i| b.if_then(x.get(i).ge(k) & x.get(i).le(k * 3), || s.set(s.get() + 1)));
            b.return_value(s.get());
        },
        |x, _, k, _| {
            let mut s = 0u64;
            for i in 0..x.len() {
                if x[i] >= k && x[i] <= k * 3 {
                    s += 1;
                }
            }
            s
        },
    );
    race.run(
        "first_match",
        (ints(), none(), -1, none()),
        |b, Given { x, k, .. }| {
            b.for_range(0, x.len(), |i| b.if_then(x.get(i).eq(k), || b.return_value(i)));
            b.return_value(x.len());
        },
        |x, _, k, _| {
            for i in 0..x.len() {
                if x[i] == k {
                    return i as u64;
                }
            }
            x.len() as u64
        },
    );
}

fn aggregates(race: &mut Race) {
    race.run(
        "sum_where",
        (longs(), ints(), 0, none()),
        |b, Given { x, y, .. }| {
            let s = b.variable("s", 0i64);
            b.for_range(0, x.len(), |i| b.if_then(y.get(i).lt(500), || s.set(s.get() + x.get(i))));
            b.return_value(s.get());
        },
        |x, y, _, _| {
            let mut s = 0i64;
            for i in 0..x.len() {
                if y[i] < 500 {
                    s += x[i];
                }
            }
            s
        },
    );
    race.run(
        "sum_of_valid",
        (ints(), bytes(ROWS / 8 + 1), 0, none()),
        |b, Given { x, y, .. }| {
            let s = b.variable("s", 0i64);
            b.for_range(0, x.len(), |i| {
                b.if_then(((y.get(i / 8) >> (i % 8)) & 1).ne(0), || s.set(s.get() + x.get(i).cast(I64)))
            });
            b.return_value(s.get());
        },
        |x, y, _, _| {
            let mut s = 0i64;
            for i in 0..x.len() {
                if (y[i / 8] >> (i % 8)) & 1 != 0 {
                    s += i64::from(x[i]);
                }
            }
            s
        },
    );
    race.run(
        "valid_at_offset",
        (ints(), bytes(ROWS / 8 + 2), 5, none()),
        |b, Given { x, y, k, .. }| {
            let s = b.variable("s", i32::MIN);
            b.for_range(0, x.len(), |i| {
                let at = i + k.cast(U64);
                b.if_then((y.get(at >> 3) & (1 << (at & 7)).cast(U8)).ne(0), || s.set(s.get().max(x.get(i))));
            });
            b.return_value(s.get());
        },
        |x, y, k, _| {
            let mut s = i32::MIN;
            for i in 0..x.len() {
                let at = i + k as usize;
                if y[at >> 3] & (1 << (at & 7)) != 0 {
                    s = s.max(x[i]);
                }
            }
            s
        },
    );
    race.run(
        "checked_sum",
        (ints(), none(), 0, none()),
        |b, Given { x, .. }| {
            let s = b.variable("s", 0i64);
            b.for_range(0, x.len(), |i| s.set(s.get().checked_add(x.get(i).cast(I64))));
            b.return_value(s.get());
        },
        |x, _, _, _| {
            let mut s = 0i64;
            for i in 0..x.len() {
                s = s.checked_add(x[i].into()).unwrap();
            }
            s
        },
    );
    race.run(
        "greatest_double",
        (column(ROWS, 1000, |n| n as f64), none(), 0.0, none()),
        |b, Given { x, .. }| {
            let s = b.variable("s", f64::MIN);
            b.for_range(0, x.len(), |i| s.set(s.get().max(x.get(i))));
            b.return_value(s.get());
        },
        |x, _, _, _| {
            let mut s = f64::MIN;
            for i in 0..x.len() {
                s = s.max(x[i]);
            }
            s
        },
    );
    race.run(
        "row_of_least",
        (ints(), none(), 0, none()),
        |b, Given { x, .. }| {
            let s = b.variable("s", 0u64);
            b.for_range(0, x.len(), |i| b.if_then(x.get(i).lt(x.get(s.get())), || s.set(i)));
            b.return_value(s.get());
        },
        |x, _, _, _| {
            let mut s = 0u64;
            for i in 0..x.len() {
                if x[i] < x[s as usize] {
                    s = i as u64;
                }
            }
            s
        },
    );
    race.run(
        "count_by_flag",
        (bytes(ROWS), none(), 0, zeros::<u64>(4)),
        |b, Given { x, out, .. }| b.for_range(0, x.len(), |i| out.set(x.get(i) & 3, out.get(x.get(i) & 3) + 1)),
        |x, _, _, out| {
            for i in 0..x.len() {
                out[usize::from(x[i] & 3)] += 1;
            }
        },
    );
    race.run(
        "sum_by_group",
        (ints(), bytes(ROWS), 0, zeros::<i64>(256)),
        |b, Given { x, y, out, .. }| {
            b.for_range(0, x.len(), |i| out.set(y.get(i), out.get(y.get(i)) + x.get(i).cast(I64)))
        },
        |x, y, _, out| {
            for i in 0..x.len() {
                out[usize::from(y[i])] += i64::from(x[i]);
            }
        },
    );
    race.run(
        "count_runs",
        (column(ROWS, 3, |n| n as i32), none(), 0, none()),
        |b, Given { x, .. }| {
            let s = b.variable("s", 0u64);
            b.for_range(0, x.len(), |i| {
                b.if_then(i.gt(0), || b.if_then(x.get(i).ne(x.get(i - 1)), || s.set(s.get() + 1)))
            });
            b.return_value(s.get());
        },
        |x, _, _, _| {
            let mut s = 0u64;
            for i in 0..x.len() {
                if i > 0 && x[i] != x[i - 1] {
                    s += 1;
                }
            }
            s
        },
    );
}

fn projections(race: &mut Race) {
    race.run(
        "checked_product",
        (ints(), ints(), 0, zeros::<i32>(ROWS)),
        |b, Given { x, y, out, .. }| b.for_range(0, out.len(), |i| out.set(i, x.get(i).checked_mul(y.get(i)))),
        |x, y, _, out| {
            for i in 0..out.len() {
                out[i] = x[i].checked_mul(y[i]).unwrap();
            }
        },
    );
    race.run(
        "divide_by_scale",
        (ints(), none(), 7, zeros::<i32>(ROWS)),
        |b, Given { x, k, out, .. }| b.for_range(0, out.len(), |i| out.set(i, x.get(i) / k)),
        |x, _, k, out| {
            for i in 0..out.len() {
                out[i] = x[i] / k;
            }
        },
    );
    race.run(
        "decimal_to_double",
        (longs(), none(), 0, zeros::<f64>(ROWS)),
        |b, Given { x, out, .. }| b.for_range(0, out.len(), |i| out.set(i, x.get(i).cast(F64) * 0.01)),
        |x, _, _, out| {
            for i in 0..out.len() {
                out[i] = x[i] as f64 * 0.01;
            }
        },
    );
    race.run(
        "coalesce",
        (ints(), bools(), -1, zeros::<i32>(ROWS)),
        |b, Given { x, y, k, out }| {
            b.for_range(0, out.len(), |i| b.if_else(y.get(i), || out.set(i, x.get(i)), || out.set(i, k)))
        },
        |x, y, k, out| {
            for i in 0..out.len() {
                if y[i] { out[i] = x[i] } else { out[i] = k }
            }
        },
    );
    race.run(
        "decode_dictionary",
        (column(ROWS, 1000, |n| n as u32), longs(), 0, zeros::<i64>(ROWS)),
        |b, Given { x, y, out, .. }| b.for_range(0, out.len(), |i| out.set(i, y.get(x.get(i)))),
        |x, y, _, out| {
            for i in 0..out.len() {
                out[i] = y[x[i] as usize];
            }
        },
    );
    race.run(
        "hash_keys",
        (column(ROWS, 1 << 32, |n| n as u32), none(), 0, zeros::<u32>(ROWS)),
        |b, Given { x, out, .. }| {
            b.for_range(0, out.len(), |i| {
                let h = (x.get(i) ^ (x.get(i) >> 16)) * 0x7feb_352du32;
                out.set(i, (h ^ (h >> 15)).mul_high(1000));
            })
        },
        |x, _, _, out| {
            for i in 0..out.len() {
                let h = (x[i] ^ (x[i] >> 16)).wrapping_mul(0x7feb_352d);
                out[i] = ((u64::from(h ^ (h >> 15)) * 1000) >> 32) as u32;
            }
        },
    );
    race.run(
        "fill_forward",
        (ints(), bools(), 0, zeros::<i32>(ROWS)),
        |b, Given { x, y, out, .. }| {
            let s = b.variable("s", 0i32);
            b.for_range(0, x.len(), |i| {
                b.if_then(y.get(i), || s.set(x.get(i)));
                out.set(i, s.get());
            });
            b.return_value(s.get());
        },
        |x, y, _, out| {
            let mut s = 0i32;
            for i in 0..x.len() {
                if y[i] {
                    s = x[i];
                }
                out[i] = s;
            }
            s
        },
    );
    race.run(
        "upper_case",
        (bytes(ROWS), none(), 0, zeros::<u8>(ROWS)),
        |b, Given { x, out, .. }| {
            b.for_range(0, out.len(), |i| {
                out.set(i, (x.get(i).ge(97) & x.get(i).le(122)).select(x.get(i) - 32, x.get(i)))
            })
        },
        |x, _, _, out| {
            for i in 0..out.len() {
                out[i] = if x[i] >= 97 && x[i] <= 122 { x[i] - 32 } else { x[i] };
            }
        },
    );
}
