//! Draws one triangle, or one patch of three points.

use ash::vk;
use itertools::Itertools;

use super::resources::{FORMAT, SIDE};
use super::{Inputs, LAVAPIPE, Run};

/// Each shader of a pipeline, with the extension of its GLSL file.
type Stages<'a> = [(&'a str, Vec<u32>)];

/// Each vertex has this many attributes of four floats.
const ATTRIBUTES: u32 = 4;
const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: SIDE, height: SIDE } };

fn stage_flag(extension: &str) -> vk::ShaderStageFlags {
    match extension {
        "vert" => vk::ShaderStageFlags::VERTEX,
        "tesc" => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        "tese" => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        "geom" => vk::ShaderStageFlags::GEOMETRY,
        _ => vk::ShaderStageFlags::FRAGMENT,
    }
}

impl Inputs {
    /// Returns four floats for each pixel, which are zero where nothing is drawn.
    pub fn render(&self, stages: &Stages) -> Vec<u32> {
        let (device, mut run) = (&LAVAPIPE.device, Run::default());
        let (bound, (target, pixels)) = (run.bind(self), run.image(&[0; (SIDE * SIDE * 4) as usize]));
        let (vertices, _) = run.buffer(&crate::floats(9, (3 * ATTRIBUTES * 4) as usize));
        let (pass, framebuffer) = run.pass(&[target].into_iter().chain(bound.attachment).collect_vec());
        let pipeline = self.specialized(|constants| {
            let stages =
                stages.iter().map(|(extension, code)| run.stage(stage_flag(extension), code, constants)).collect_vec();
            run.pipeline(
                vk::GraphicsPipelineCreateInfo::default().stages(&stages).layout(bound.layout).render_pass(pass),
                stages.len() > 3,
            )
        });
        run.submit(|commands| unsafe {
            let start = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).render_area(AREA);
            device.cmd_begin_render_pass(commands, &start, vk::SubpassContents::INLINE);
            bound.attach(commands, vk::PipelineBindPoint::GRAPHICS, pipeline, self);
            device.cmd_bind_vertex_buffers(commands, 0, &[vertices], &[0]);
            device.cmd_draw(commands, 3, 1, 0, 0);
            device.cmd_end_render_pass(commands);
        });
        pixels.words()
    }
}

impl Run {
    /// The first of `views` is drawn to, and any other is an input.
    fn pass(&mut self, views: &[vk::ImageView]) -> (vk::RenderPass, vk::Framebuffer) {
        let (device, layout) = (&LAVAPIPE.device, vk::ImageLayout::GENERAL);
        let kept = vk::AttachmentDescription::default().format(FORMAT).samples(vk::SampleCountFlags::TYPE_1);
        let attachments = vec![kept.initial_layout(layout).final_layout(layout); views.len()];
        let all =
            (0..views.len() as u32).map(|attachment| vk::AttachmentReference { attachment, layout }).collect_vec();
        let subpasses = [vk::SubpassDescription::default().color_attachments(&all[..1]).input_attachments(&all[1..])];
        let wanted = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        let pass = self.own(unsafe { device.create_render_pass(&wanted, None) }, ash::Device::destroy_render_pass);
        let wanted = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .attachments(views)
            .width(SIDE)
            .height(SIDE)
            .layers(1);
        (pass, self.own(unsafe { device.create_framebuffer(&wanted, None) }, ash::Device::destroy_framebuffer))
    }

    fn pipeline(&mut self, start: vk::GraphicsPipelineCreateInfo, is_tessellated: bool) -> vk::Pipeline {
        let attribute = |location| vk::VertexInputAttributeDescription {
            location,
            binding: 0,
            format: FORMAT,
            offset: 16 * location,
        };
        let attributes = (0..ATTRIBUTES).map(attribute).collect_vec();
        let buffers = [vk::VertexInputBindingDescription::default().stride(16 * ATTRIBUTES)];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes);
        let topology =
            if is_tessellated { vk::PrimitiveTopology::PATCH_LIST } else { vk::PrimitiveTopology::TRIANGLE_LIST };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(3);
        let viewports = [vk::Viewport::default().width(SIDE as f32).height(SIDE as f32).max_depth(1.0)];
        let view = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&[AREA]);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let targets =
            [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
        let wanted = start.vertex_input_state(&input).input_assembly_state(&assembly).tessellation_state(&patches);
        let wanted = wanted
            .viewport_state(&view)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend);
        let made = unsafe { LAVAPIPE.device.create_graphics_pipelines(vk::PipelineCache::null(), &[wanted], None) };
        self.own(made.map(|all| all[0]).map_err(|failure| failure.1), ash::Device::destroy_pipeline)
    }
}
