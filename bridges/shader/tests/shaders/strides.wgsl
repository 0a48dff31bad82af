// Arrays with strides of 12, 28 and 48 bytes, in every kind of memory.
struct Point { x: u32, y: i32, z: u32 }
struct Segment { tag: u32, ends: array<Point, 2> }
struct Light { colour: vec4u, position: vec4u, direction: vec4u }
struct Table { count: atomic<u32>, least: atomic<i32>, segments: array<Segment> }

@group(0) @binding(0) var<storage> points: array<Point>;
@group(0) @binding(1) var<storage, read_write> table: Table;
@group(0) @binding(2) var<uniform> lights: array<Light, 8>;
var<workgroup> shared_points: array<Point, 66>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    let far = points[i].x % 1000;
    shared_points[i + 1] = points[far + 2];
    workgroupBarrier();

    var history: array<Point, 30>;
    history[far % 30] = shared_points[i];
    history[i % 30].z += shared_points[i + 2].x;

    let light = lights[far & 7].position + lights[(far & 3) + 1].direction;
    table.segments[i].ends[far & 1] = history[far % 30];
    table.segments[i].tag = light[i & 3] + (far & 0xffff) * (light.x >> 8) + arrayLength(&table.segments);
    let before = i32(i) - 1;
    table.segments[before + 65].ends[1].y = (points[before + 1].y >> 8) * -28 + 5;
    atomicAdd(&table.count, far);
    atomicMin(&table.least, points[far].y);
}
