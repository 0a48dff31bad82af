// Every kind of jump, in every place that it can be.
@group(0) @binding(0) var<storage> given: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<array<u32, 5>>;

var<private> calls = 7u;

fn find(wanted: u32) -> u32 {
    calls++;
    for (var row = 0u; row < 40; row++) {
        for (var column = 0u; column < 3; column++) {
            if (given[row * 3 + column] & 63) == wanted { return row * 100 + column; }
        }
    }
    return 9999;
}

fn classify(x: u32, total: ptr<function, u32>) -> u32 {
    if x == 0 { return 1; }
    if (x & 1) == 0 {
        if (x & 2) == 0 { return 2; }
        *total += given[x & 255];
    }
    switch x % 5 {
        case 0, 1: { *total += 3; }
        default: { if x > 1000 { break; } return 3; }
        case 4: { return 4; }
    }
    return x;
}

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    var total = 0u;
    out[i][0] = find(i) + classify(given[i], &total);

    var pair = vec2(given[i + 64], 1u);
    var steps = 0u;
    loop {
        let step = pair.x & 3;
        switch step {
            case 1: { continue; }
            case 2: { break; }
            default: { total ^= pair.y; }
        }
        pair = pair.yx + vec2(step, 0);
        continuing {
            steps += step + 1;
            break if steps > 20;
        }
    }
    out[i][1] = pair.x + 3 * pair.y;

    var slots = array(1u, 2, 3, 4, 5);
    for (var bit = 16u; bit > 0; bit >>= 1) {
        if (i & bit) == 0 { continue; }
        if bit == (given[i] & 3) { break; }
        slots[(total + bit) % 5] += bit;
    }
    out[i][2] = slots[i % 5] + total;
    if i > 50 { return; }
    out[i][3] = find(i + 1) + calls;
}
