//! A scalar function, and what the vectorizer says of it.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use vplan::{Function, Options, Remark};

use crate::dispatch::internal;
use crate::steps;

/// The function that some steps describe. It prints as IR.
#[pyclass(frozen, module = "vplan._native")]
pub struct Program(pub Function);

/// A [`Remark`] as a dictionary.
#[derive(IntoPyObject)]
struct Report {
    tag: Option<u64>,
    stages: Vec<String>,
    code: Option<String>,
    reason: Option<String>,
    blocker: Option<u64>,
    guards: Vec<String>,
    schedule: Option<String>,
    candidates: Vec<(String, f32, bool)>,
    plans: Vec<String>,
}

#[pymethods]
impl Program {
    #[new]
    fn new(name: &str, steps: &Bound<PyList>) -> PyResult<Self> {
        let built = vplan_recording::build(name, &steps::read(steps)?);
        built.map(Self).map_err(|mistake| PyRuntimeError::new_err(format!("a fault in vplan: {}", mistake.message)))
    }

    fn remarks(&self) -> PyResult<Vec<Report>> {
        Ok(self.0.jit(&Options::new().explain(true)).map_err(internal)?.remarks().iter().map(report).collect())
    }

    fn disassemble(&self) -> PyResult<String> {
        self.0.disassemble(&Options::new()).map_err(internal)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

fn report(remark: &Remark) -> Report {
    let (declined, candidates) = (remark.declined(), remark.candidates().iter());
    Report {
        tag: remark.source().tag(),
        stages: texts(remark.stages()),
        code: declined.map(|declined| declined.code().to_owned()),
        reason: declined.map(ToString::to_string),
        blocker: declined.and_then(|declined| declined.blocker()?.tag()),
        guards: texts(remark.guards()),
        schedule: remark.schedules().iter().find(|schedule| schedule.is_chosen()).map(ToString::to_string),
        candidates: candidates.map(|each| (each.to_string(), each.cycles_per_element(), each.is_chosen())).collect(),
        plans: texts(remark.plans()),
    }
}

fn texts(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}
