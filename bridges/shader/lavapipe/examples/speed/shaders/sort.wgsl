// One step of a bitonic sort, in which each invocation orders a pair.
@group(0) @binding(0) var<uniform> distance: u32;
@group(0) @binding(1) var<storage> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> ordered: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let low = 2u * id.x - (id.x & (distance - 1u));
    let first = keys[low];
    let second = keys[low + distance];
    let swaps = (first > second) == ((low & (4u * distance)) == 0u);
    ordered[low] = select(first, second, swaps);
    ordered[low + distance] = select(second, first, swaps);
}
