@group(0) @binding(1) var<storage> x: array<u32>;
@group(0) @binding(2) var<storage, read_write> totals: array<atomic<u32>, 256>;
var<workgroup> bins: array<atomic<u32>, 256>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
    atomicStore(&bins[i], 0u);
    workgroupBarrier();
    for (var k = 0u; k < 16u; k++) {
        atomicAdd(&bins[(x[(group.x * 16u + k) * 256u + i] >> 8u) & 255u], 1u);
    }
    workgroupBarrier();
    atomicAdd(&totals[i], atomicLoad(&bins[i]));
}
