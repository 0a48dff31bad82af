//! Buffers, images and their descriptors. All of lavapipe's memory can be mapped, so nothing is copied.

use ash::vk;
use itertools::Itertools;

use super::{Inputs, LAVAPIPE, Run};

/// The pixels on each side of an image. A row of them needs no padding.
pub const SIDE: u32 = 32;
pub const FORMAT: vk::Format = vk::Format::R32G32B32A32_SFLOAT;

/// An image has texels that depend on its place among the resources.
#[derive(Clone)]
pub enum Resource {
    Storage(Vec<u32>),
    Uniform(Vec<u32>),
    /// A uniform buffer with the address of a buffer that has these words.
    Address(Vec<u32>),
    Texture,
    Sampler,
    Combined,
    StorageImage,
    /// The input attachment 0.
    Attachment,
}

/// Memory, for as long as its run lasts.
#[derive(Clone, Copy)]
pub struct Mapped(*const u32, usize);

impl Mapped {
    pub fn words(&self) -> Vec<u32> {
        unsafe { std::slice::from_raw_parts(self.0, self.1) }.to_vec()
    }
}

pub struct Bound {
    pub layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    pub contents: Vec<Mapped>,
    pub attachment: Option<vk::ImageView>,
}

impl Resource {
    fn kind(&self) -> vk::DescriptorType {
        match self {
            Self::Storage(_) => vk::DescriptorType::STORAGE_BUFFER,
            Self::Uniform(_) | Self::Address(_) => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Texture => vk::DescriptorType::SAMPLED_IMAGE,
            Self::Sampler => vk::DescriptorType::SAMPLER,
            Self::Combined => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Self::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
            Self::Attachment => vk::DescriptorType::INPUT_ATTACHMENT,
        }
    }
}

const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

pub fn to_general_layout(image: vk::Image) -> vk::ImageMemoryBarrier<'static> {
    let barrier = vk::ImageMemoryBarrier::default().image(image).subresource_range(WHOLE);
    barrier.old_layout(vk::ImageLayout::PREINITIALIZED).new_layout(vk::ImageLayout::GENERAL)
}

impl Run {
    fn memory(&mut self, needs: vk::MemoryRequirements, words: &[u32]) -> (vk::DeviceMemory, Mapped) {
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let wanted = vk::MemoryAllocateInfo::default().allocation_size(needs.size).push_next(&mut flags);
        assert!(needs.size >= size_of_val(words) as u64);
        unsafe {
            let memory = self.own(LAVAPIPE.device.allocate_memory(&wanted, None), ash::Device::free_memory);
            let start =
                LAVAPIPE.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap().cast::<u32>();
            start.copy_from(words.as_ptr(), words.len());
            (memory, Mapped(start, words.len()))
        }
    }

    pub fn buffer(&mut self, words: &[u32]) -> (vk::Buffer, Mapped) {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::VERTEX_BUFFER | Usage::SHADER_DEVICE_ADDRESS;
        let (device, wanted) =
            (&LAVAPIPE.device, vk::BufferCreateInfo::default().size(size_of_val(words) as u64).usage(usage));
        unsafe {
            let buffer = self.own(device.create_buffer(&wanted, None), ash::Device::destroy_buffer);
            let (memory, mapped) = self.memory(device.get_buffer_memory_requirements(buffer), words);
            device.bind_buffer_memory(buffer, memory, 0).unwrap();
            (buffer, mapped)
        }
    }

    pub fn image(&mut self, texels: &[u32]) -> (vk::ImageView, Mapped) {
        use vk::ImageUsageFlags as Usage;
        let wanted = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(vk::Extent3D { width: SIDE, height: SIDE, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .tiling(vk::ImageTiling::LINEAR)
            .initial_layout(vk::ImageLayout::PREINITIALIZED)
            .usage(Usage::SAMPLED | Usage::STORAGE | Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT);
        let device = &LAVAPIPE.device;
        unsafe {
            let image = self.own(device.create_image(&wanted, None), ash::Device::destroy_image);
            let (memory, mapped) = self.memory(device.get_image_memory_requirements(image), texels);
            device.bind_image_memory(image, memory, 0).unwrap();
            self.images.push(image);
            let view = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
            let made = device.create_image_view(&view.format(FORMAT).subresource_range(WHOLE), None);
            (self.own(made, ash::Device::destroy_image_view), mapped)
        }
    }

    fn sampler(&mut self) -> vk::Sampler {
        let smooth = vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR).min_filter(vk::Filter::LINEAR);
        self.own(unsafe { LAVAPIPE.device.create_sampler(&smooth, None) }, ash::Device::destroy_sampler)
    }

    /// The layout for `inputs`, and an empty set of it.
    fn layout(&mut self, inputs: &Inputs) -> Bound {
        let (device, all) = (&LAVAPIPE.device, vk::ShaderStageFlags::ALL);
        let binding = |array: &[(u32, Resource)]| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(array[0].0).stage_flags(all);
            binding.descriptor_type(array[0].1.kind()).descriptor_count(array.len() as u32)
        };
        let bindings = inputs.bindings.chunk_by(|x, y| x.0 == y.0).map(binding).collect_vec();
        let sizes = inputs
            .bindings
            .iter()
            .map(|each| vk::DescriptorPoolSize { ty: each.1.kind(), descriptor_count: 1 })
            .collect_vec();
        let ranges = [vk::PushConstantRange { stage_flags: all, offset: 0, size: 128 }];
        unsafe {
            let made = device
                .create_descriptor_set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings), None);
            let sets = [self.own(made, ash::Device::destroy_descriptor_set_layout)];
            let made = device
                .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None);
            let pool = self.own(made, ash::Device::destroy_descriptor_pool);
            let wanted = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&sets);
            let set = device.allocate_descriptor_sets(&wanted).unwrap()[0];
            let wanted = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
            let layout = self.own(device.create_pipeline_layout(&wanted, None), ash::Device::destroy_pipeline_layout);
            Bound { layout, set, contents: Vec::new(), attachment: None }
        }
    }

    pub fn bind(&mut self, inputs: &Inputs) -> Bound {
        let mut bound = self.layout(inputs);
        for (place, (binding, resource)) in inputs.bindings.iter().enumerate() {
            let element = inputs.bindings[..place].iter().filter(|other| other.0 == *binding).count() as u32;
            let write = vk::WriteDescriptorSet::default().dst_set(bound.set).dst_binding(*binding);
            let write = write.dst_array_element(element).descriptor_type(resource.kind());
            if let Resource::Storage(words) | Resource::Uniform(words) | Resource::Address(words) = resource {
                let (mut buffer, mapped) = self.buffer(words);
                if let Resource::Address(_) = resource {
                    let wanted = vk::BufferDeviceAddressInfo::default().buffer(buffer);
                    (buffer, _) = self
                        .buffer(bytemuck::cast_slice(&[unsafe { LAVAPIPE.device.get_buffer_device_address(&wanted) }]));
                }
                let whole = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
                unsafe { LAVAPIPE.device.update_descriptor_sets(&[write.buffer_info(&whole)], &[]) };
                bound.contents.push(mapped);
            } else {
                let (image_view, mapped) = self.image(&crate::floats(place as u64, (SIDE * SIDE * 4) as usize));
                let image = [vk::DescriptorImageInfo {
                    sampler: self.sampler(),
                    image_view,
                    image_layout: vk::ImageLayout::GENERAL,
                }];
                unsafe { LAVAPIPE.device.update_descriptor_sets(&[write.image_info(&image)], &[]) };
                bound.contents.push(mapped);
                bound.attachment = bound.attachment.or(matches!(resource, Resource::Attachment).then_some(image_view));
            }
        }
        bound
    }
}

impl Bound {
    pub fn attach(
        &self,
        commands: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline,
        inputs: &Inputs,
    ) {
        let (device, pushed) = (&LAVAPIPE.device, bytemuck::cast_slice(&inputs.push_constants));
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &[self.set], &[]);
            if !inputs.push_constants.is_empty() {
                device.cmd_push_constants(commands, self.layout, vk::ShaderStageFlags::ALL, 0, pushed);
            }
        }
    }
}
