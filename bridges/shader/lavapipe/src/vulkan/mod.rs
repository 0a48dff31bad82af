//! Runs SPIR-V on lavapipe through Vulkan itself, so that no translator stands between a shader and its result.

#![expect(unsafe_code, reason = "Vulkan is a C interface")]

mod render;
mod resources;

use std::sync::{LazyLock, Mutex};

use ash::vk;
pub use resources::Resource;

/// What a shader runs with.
#[derive(Clone, Default)]
pub struct Inputs {
    /// The resources of set 0, in the order of their bindings. Several with one binding are an array.
    pub bindings: Vec<(u32, Resource)>,
    pub push_constants: Vec<u32>,
    /// The specialization constants, from id 0 on.
    pub constants: Vec<u32>,
    /// How many workgroups run, if more than one.
    pub workgroups: u32,
}

struct Lavapipe {
    _library: ash::Entry,
    device: ash::Device,
    queue: Mutex<vk::Queue>,
}

/// It has every feature that it offers switched on.
static LAVAPIPE: LazyLock<Lavapipe> = LazyLock::new(|| unsafe {
    let library = ash::Entry::load().expect("Vulkan is missing: install mesa-vulkan-drivers");
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let instance =
        library.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).unwrap();
    let is_cpu =
        |&device: &_| instance.get_physical_device_properties(device).device_type == vk::PhysicalDeviceType::CPU;
    let physical = instance.enumerate_physical_devices().unwrap().into_iter().find(is_cpu);
    let physical = physical.expect("lavapipe is missing: install mesa-vulkan-drivers");
    let mut first = vk::PhysicalDeviceVulkan11Features::default();
    let mut second = vk::PhysicalDeviceVulkan12Features::default();
    let mut third = vk::PhysicalDeviceVulkan13Features::default();
    let mut features =
        vk::PhysicalDeviceFeatures2::default().push_next(&mut first).push_next(&mut second).push_next(&mut third);
    instance.get_physical_device_features2(physical, &mut features);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let wanted = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
    let device = instance.create_device(physical, &wanted, None).unwrap();
    Lavapipe { _library: library, queue: Mutex::new(device.get_device_queue(0, 0)), device }
});

/// One dispatch or draw, and how to destroy what it has made.
#[derive(Default)]
struct Run {
    destructors: Vec<Box<dyn FnOnce()>>,
    /// The images that have yet to get the general layout.
    images: Vec<vk::Image>,
}

impl Drop for Run {
    fn drop(&mut self) {
        self.destructors.drain(..).rev().for_each(|destroy| destroy());
    }
}

type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>);

impl Run {
    fn own<T: Copy + 'static>(&mut self, made: ash::prelude::VkResult<T>, destroy: Destroy<T>) -> T {
        let object = made.unwrap();
        self.destructors.push(Box::new(move || unsafe { destroy(&LAVAPIPE.device, object, None) }));
        object
    }

    fn stage<'a>(
        &mut self,
        stage: vk::ShaderStageFlags,
        code: &[u32],
        constants: &'a vk::SpecializationInfo,
    ) -> vk::PipelineShaderStageCreateInfo<'a> {
        let made =
            unsafe { LAVAPIPE.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) };
        let module = self.own(made, ash::Device::destroy_shader_module);
        vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module)
            .name(c"main")
            .specialization_info(constants)
    }

    /// Runs the commands that `record` adds, and waits for them.
    fn submit(&mut self, record: impl FnOnce(vk::CommandBuffer)) {
        let device = &LAVAPIPE.device;
        unsafe {
            let pool =
                self.own(device.create_command_pool(&Default::default(), None), ash::Device::destroy_command_pool);
            let wanted = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&wanted).unwrap();
            device.begin_command_buffer(commands[0], &Default::default()).unwrap();
            let layouts: Vec<_> = self.images.drain(..).map(resources::to_general_layout).collect();
            let all = vk::PipelineStageFlags::ALL_COMMANDS;
            device.cmd_pipeline_barrier(commands[0], all, all, Default::default(), &[], &[], &layouts);
            record(commands[0]);
            device.end_command_buffer(commands[0]).unwrap();
            let queue = LAVAPIPE.queue.lock().unwrap();
            device
                .queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&commands)], vk::Fence::null())
                .unwrap();
            device.queue_wait_idle(*queue).unwrap();
        }
    }
}

impl Inputs {
    pub fn of(resources: impl IntoIterator<Item = Resource>) -> Self {
        Self { bindings: (0..).zip(resources).collect(), ..Self::default() }
    }

    fn specialized<T>(&self, run: impl FnOnce(&vk::SpecializationInfo) -> T) -> T {
        let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 };
        let entries: Vec<_> = (0..self.constants.len() as u32).map(entry).collect();
        run(&vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(&self.constants)))
    }

    /// Runs a compute shader, and returns what is then in each resource.
    pub fn compute(&self, code: &[u32]) -> Vec<Vec<u32>> {
        let mut uploaded = self.upload();
        let pipeline = uploaded.compile(code);
        uploaded.dispatch(pipeline, [self.workgroups.max(1), 1, 1]);
        uploaded.contents()
    }

    pub fn upload(&self) -> Uploaded<'_> {
        let mut run = Run::default();
        Uploaded { inputs: self, bound: run.bind(self), run }
    }
}

/// Inputs in lavapipe's memory, so that compiling and running can be timed apart.
pub struct Uploaded<'a> {
    inputs: &'a Inputs,
    bound: resources::Bound,
    run: Run,
}

impl Uploaded<'_> {
    /// Lavapipe leaves the machine code to the first dispatch.
    pub fn compile(&mut self, code: &[u32]) -> vk::Pipeline {
        let made = self.inputs.specialized(|constants| {
            let stage = self.run.stage(vk::ShaderStageFlags::COMPUTE, code, constants);
            let wanted = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.bound.layout)];
            unsafe { LAVAPIPE.device.create_compute_pipelines(vk::PipelineCache::null(), &wanted, None) }
        });
        self.run.own(made.map(|all| all[0]).map_err(|failure| failure.1), ash::Device::destroy_pipeline)
    }

    pub fn dispatch(&mut self, pipeline: vk::Pipeline, [x, y, z]: [u32; 3]) {
        self.run.submit(|commands| {
            self.bound.attach(commands, vk::PipelineBindPoint::COMPUTE, pipeline, self.inputs);
            unsafe { LAVAPIPE.device.cmd_dispatch(commands, x, y, z) };
        });
    }

    /// What is in each resource.
    pub fn contents(&self) -> Vec<Vec<u32>> {
        self.bound.contents.iter().map(resources::Mapped::words).collect()
    }
}
