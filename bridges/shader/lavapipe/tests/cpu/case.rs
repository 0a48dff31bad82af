//! One shader with its buffers, and each way to run it.

use std::process::Command;

use itertools::Itertools;
use vplan::Options;
use vplan::shader::{Compute, Dispatch, Language, Pipeline, Shader};
use vplan_lavapipe::vulkan::{Inputs, Resource};

/// The words of each binding of group 0.
pub type Buffers = Vec<Vec<u32>>;

pub struct Case {
    pub file: Vec<u8>,
    pub language: Language,
    /// The first is a uniform buffer, and the others are storage buffers.
    pub buffers: Buffers,
    pub workgroups: [u32; 3],
}

impl Case {
    /// Also checks that the planner has not hidden a fault of its own by leaving a piece scalar.
    fn compile(&self, options: &Options) -> Compute {
        let shader = Shader::parse("shader", &self.file, self.language).unwrap_or_else(|error| panic!("{error}"));
        let compute = shader.jit(&Pipeline::new(), options).unwrap_or_else(|error| panic!("{error}"));
        let fault = compute.remarks().iter().filter_map(vplan::Remark::declined).find(|why| why.code() == "internal");
        assert!(fault.is_none(), "{fault:?}");
        compute
    }

    fn dispatch(&self, compute: &Compute, run: impl FnOnce(Dispatch) -> Result<(), vplan::Error>) -> Buffers {
        let mut buffers = self.buffers.clone();
        let bound = (0..).zip(&mut buffers).fold(compute.dispatch(), |all, (place, words)| all.buffer(0, place, words));
        run(bound).unwrap_or_else(|error| panic!("{error}"));
        buffers
    }

    pub fn interpreted(&self) -> Buffers {
        self.dispatch(&self.compile(&Options::new().vectorize(false)), |dispatch| dispatch.interpret(self.workgroups))
    }

    pub fn compiled(&self, options: &Options) -> Buffers {
        self.dispatch(&self.compile(options), |dispatch| dispatch.run(self.workgroups))
    }

    /// Runs `code`, which is the shader as SPIR-V.
    pub fn on_lavapipe(&self, code: &[u32]) -> Buffers {
        let storage = self.buffers[1..].iter().cloned().map(Resource::Storage);
        let inputs = Inputs::of([Resource::Uniform(self.buffers[0].clone())].into_iter().chain(storage));
        let mut uploaded = inputs.upload();
        let pipeline = uploaded.compile(code);
        uploaded.dispatch(pipeline, self.workgroups);
        uploaded.contents()
    }

    /// Runs it by `vplan run`, where `command` starts that program, perhaps in an emulator.
    pub fn by_command(&self, command: &str, flags: &[&str]) -> Buffers {
        let (folder, mut words) = (tempfile::tempdir().unwrap(), command.split_whitespace());
        let name = match self.language {
            Language::Wgsl => "shader.wgsl",
            Language::SpirV => "shader.spv",
            _ => "shader.comp",
        };
        std::fs::write(folder.path().join(name), &self.file).unwrap();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(["run", name, "--workgroups", &self.workgroups.iter().join(",")]).args(flags);
        for (place, words) in self.buffers.iter().enumerate() {
            std::fs::write(folder.path().join(format!("{place}.in")), bytemuck::cast_slice(words)).unwrap();
            command.args([format!("--buffer=0:{place}={place}.in"), format!("--save=0:{place}={place}.out")]);
        }
        let output = command.current_dir(&folder).output();
        let output = output.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        // The interpreter would not stand in without a warning.
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        let saved = |place: usize| std::fs::read(folder.path().join(format!("{place}.out"))).unwrap();
        (0..self.buffers.len()).map(|place| vplan_lavapipe::tools::words_of(&saved(place))).collect()
    }
}

#[track_caller]
pub fn assert_same(expected: &Buffers, found: &Buffers, what: &str) {
    for (binding, (expected, found)) in expected.iter().zip_eq(found).enumerate() {
        let wrong = expected.iter().zip_eq(found).enumerate().filter(|(_, (x, y))| x != y).collect_vec();
        assert!(wrong.is_empty(), "{what}: {} words of binding {binding} differ, first {:?}", wrong.len(), wrong[0]);
    }
}
