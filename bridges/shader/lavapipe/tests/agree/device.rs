//! Runs a shader on lavapipe, with a resource for each binding of group 0 that the original declares.

use std::sync::LazyLock;

use naga::{AddressSpace, StorageAccess, TypeInner};
use wgpu::util::{BufferInitDescriptor, DeviceExt, TextureDataOrder};
use wgpu::*;

/// The pixels on each side of what is rendered. A row of them fills a multiple of 256 bytes, as copies require.
pub const SIDE: u32 = 32;
const TEXTURE_SIDE: u32 = 8;

const FULL_SCREEN: &str = "
    struct Corner { @builtin(position) position: vec4f, @location(0) uv: vec2f, @location(1) other: vec2f }
    @vertex fn main(@builtin(vertex_index) index: u32) -> Corner {
        let uv = vec2f(vec2(index & 1, index >> 1)) * 2.0;
        return Corner(vec4(uv * 2.0 - 1.0, 0.0, 1.0), uv + vec2(0.0013, 0.0031), uv.yx - 0.4871);
    }";

static LAVAPIPE: LazyLock<(Device, Queue)> = LazyLock::new(|| {
    let instance = Instance::new(InstanceDescriptor {
        flags: InstanceFlags::empty(),
        ..InstanceDescriptor::new_without_display_handle()
    });
    let adapters = pollster::block_on(instance.enumerate_adapters(Backends::VULKAN));
    let adapter = adapters.into_iter().find(|adapter| adapter.get_info().device_type == DeviceType::Cpu);
    let adapter = adapter.expect("lavapipe is missing: install mesa-vulkan-drivers");
    let descriptor = DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
});

/// The resources of a shader, and the words that each of its buffers starts with.
pub struct Bindings {
    layout: Vec<BindGroupLayoutEntry>,
    contents: Vec<Vec<u32>>,
}

enum Resource {
    Buffer(Buffer),
    Texture(TextureView),
    Sampler(Sampler),
}

impl Bindings {
    /// Those of `original`, which is WGSL, with the `contents` of each buffer by its binding.
    pub fn of(original: &str, contents: impl Fn(u32) -> Vec<u32>) -> Self {
        let module =
            naga::front::wgsl::parse_str(original).unwrap_or_else(|error| panic!("{}", error.emit_to_string(original)));
        let entry = |global: &naga::GlobalVariable| {
            let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            let ty = match (global.space, &module.types[global.ty].inner) {
                (AddressSpace::Storage { access }, _) => {
                    buffer(BufferBindingType::Storage { read_only: access == StorageAccess::LOAD })
                }
                (AddressSpace::Uniform, _) => buffer(BufferBindingType::Uniform),
                (_, TypeInner::Sampler { .. }) => BindingType::Sampler(SamplerBindingType::Filtering),
                _ => BindingType::Texture {
                    sample_type: TextureSampleType::Float { filterable: true },
                    view_dimension: TextureViewDimension::D2,
                    multisampled: false,
                },
            };
            let visibility = ShaderStages::FRAGMENT | ShaderStages::COMPUTE;
            Some(BindGroupLayoutEntry { binding: global.binding.as_ref()?.binding, visibility, ty, count: None })
        };
        let layout: Vec<_> = module.global_variables.iter().filter_map(|(_, global)| entry(global)).collect();
        Self { contents: layout.iter().map(|entry| contents(entry.binding)).collect(), layout }
    }

    /// Runs one workgroup of a compute shader, and returns what is then in each buffer.
    pub fn compute(&self, shader: &str) -> Vec<Vec<u32>> {
        let (device, _) = &*LAVAPIPE;
        let (resources, layout, group) = self.create();
        let pipeline = device.create_compute_pipeline(&ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &compile(shader),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        });
        let contents = |resource: &Resource| match resource {
            Resource::Buffer(buffer) => {
                Some(read(buffer.size(), |encoder, to| encoder.copy_buffer_to_buffer(buffer, 0, to, 0, None)))
            }
            Resource::Texture(_) | Resource::Sampler(_) => None,
        };
        resources.iter().filter_map(contents).collect()
    }

    /// Renders a fragment shader whose input is `uv`, and returns four floats for each pixel.
    pub fn render(&self, shader: &str) -> Vec<u32> {
        let ((device, _), format) = (&*LAVAPIPE, TextureFormat::Rgba32Float);
        let (_resources, layout, group) = self.create();
        let (vertex, fragment, options) = (compile(FULL_SCREEN), compile(shader), PipelineCompilationOptions::default);
        let pipeline = device.create_render_pipeline(&RenderPipelineDescriptor {
            label: None,
            layout: Some(&layout),
            vertex: VertexState { module: &vertex, entry_point: None, compilation_options: options(), buffers: &[] },
            fragment: Some(FragmentState {
                module: &fragment,
                entry_point: None,
                compilation_options: options(),
                targets: &[Some(format.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let target =
            device.create_texture(&square(SIDE, format, TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC));
        let view = target.create_view(&Default::default());
        submit(|encoder| {
            let attachment = RenderPassColorAttachment {
                view: &view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            };
            let mut pass = encoder.begin_render_pass(&RenderPassDescriptor {
                color_attachments: &[Some(attachment)],
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.draw(0..3, 0..1);
        });
        let layout = TexelCopyBufferLayout { bytes_per_row: Some(SIDE * 16), ..Default::default() };
        read((SIDE * SIDE * 16).into(), |encoder, buffer| {
            encoder.copy_texture_to_buffer(
                target.as_image_copy(),
                TexelCopyBufferInfo { buffer, layout },
                target.size(),
            );
        })
    }

    fn create(&self) -> (Vec<Resource>, PipelineLayout, BindGroup) {
        let (device, _) = &*LAVAPIPE;
        let resources: Vec<_> =
            self.layout.iter().zip(&self.contents).map(|(entry, words)| resource(entry, words)).collect();
        let entries = self.layout.iter().zip(&resources).map(|(entry, resource)| BindGroupEntry {
            binding: entry.binding,
            resource: match resource {
                Resource::Buffer(buffer) => buffer.as_entire_binding(),
                Resource::Texture(view) => BindingResource::TextureView(view),
                Resource::Sampler(sampler) => BindingResource::Sampler(sampler),
            },
        });
        let layout = device.create_bind_group_layout(&BindGroupLayoutDescriptor { label: None, entries: &self.layout });
        let group = device.create_bind_group(&BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries.collect::<Vec<_>>(),
        });
        let descriptor = PipelineLayoutDescriptor { bind_group_layouts: &[Some(&layout)], ..Default::default() };
        (resources, device.create_pipeline_layout(&descriptor), group)
    }
}

fn resource(entry: &BindGroupLayoutEntry, words: &[u32]) -> Resource {
    let (device, queue) = &*LAVAPIPE;
    match entry.ty {
        BindingType::Buffer { .. } => Resource::Buffer(device.create_buffer_init(&BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(words),
            usage: BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::COPY_SRC,
        })),
        BindingType::Sampler(_) => {
            let smooth = SamplerDescriptor {
                mag_filter: FilterMode::Linear,
                min_filter: FilterMode::Linear,
                ..Default::default()
            };
            Resource::Sampler(device.create_sampler(&smooth))
        }
        _ => {
            let mut random = fastrand::Rng::with_seed(entry.binding.into());
            let texels: Vec<u8> = (0..TEXTURE_SIDE * TEXTURE_SIDE * 4).map(|_| random.u8(..)).collect();
            let descriptor = square(TEXTURE_SIDE, TextureFormat::Rgba8Unorm, TextureUsages::TEXTURE_BINDING);
            let texture = device.create_texture_with_data(queue, &descriptor, TextureDataOrder::default(), &texels);
            Resource::Texture(texture.create_view(&Default::default()))
        }
    }
}

fn square(side: u32, format: TextureFormat, usage: TextureUsages) -> TextureDescriptor<'static> {
    let size = Extent3d { width: side, height: side, depth_or_array_layers: 1 };
    TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

fn compile(shader: &str) -> ShaderModule {
    LAVAPIPE.0.create_shader_module(ShaderModuleDescriptor { label: None, source: ShaderSource::Wgsl(shader.into()) })
}

fn submit(record: impl FnOnce(&mut CommandEncoder)) {
    let (device, queue) = &*LAVAPIPE;
    let mut encoder = device.create_command_encoder(&Default::default());
    record(&mut encoder);
    queue.submit([encoder.finish()]);
}

/// The words that `copy` puts in a buffer of `size` bytes.
fn read(size: u64, copy: impl FnOnce(&mut CommandEncoder, &Buffer)) -> Vec<u32> {
    let (device, _) = &*LAVAPIPE;
    let usage = BufferUsages::COPY_DST | BufferUsages::MAP_READ;
    let buffer = device.create_buffer(&BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
    submit(|encoder| copy(encoder, &buffer));
    let (sender, mapped) = std::sync::mpsc::channel();
    buffer.map_async(MapMode::Read, .., move |result| sender.send(result).unwrap());
    device.poll(PollType::wait_indefinitely()).unwrap();
    mapped.recv().unwrap().unwrap();
    bytemuck::cast_slice(&buffer.get_mapped_range(..).unwrap()).to_vec()
}
