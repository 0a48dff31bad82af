// A workgroup takes one row.
@group(0) @binding(0) var<uniform> columns: u32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
var<workgroup> partial: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
    let row = group.x * columns;
    var greatest = -1e30;
    for (var k = i; k < columns; k += 64u) {
        greatest = max(greatest, x[row + k]);
    }
    partial[i] = greatest;
    for (var stride = 32u; stride > 0u; stride >>= 1u) {
        workgroupBarrier();
        if i < stride {
            partial[i] = max(partial[i], partial[i + stride]);
        }
    }
    greatest = workgroupUniformLoad(&partial[0]);
    var sum = 0.0;
    for (var k = i; k < columns; k += 64u) {
        sum += exp(x[row + k] - greatest);
    }
    partial[i] = sum;
    for (var stride = 32u; stride > 0u; stride >>= 1u) {
        workgroupBarrier();
        if i < stride {
            partial[i] += partial[i + stride];
        }
    }
    sum = workgroupUniformLoad(&partial[0]);
    for (var k = i; k < columns; k += 64u) {
        y[row + k] = exp(x[row + k] - greatest) / sum;
    }
}
