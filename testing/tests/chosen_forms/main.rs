//! Which x86 instruction a loop gets: as the form in its plan, and in the machine code of each output.

use fastrand::Rng;
use rstest::rstest;
use vplan_core::ir::Op;
use vplan_llvm::Module;
use vplan_testing::{Jit, Setup, Subject, lift};

/// A loop, a processor, and a piece of the instruction that must come out. A final `{` asks for a write mask.
struct Row {
    cpu: &'static str,
    text: String,
    instruction: &'static str,
}

/// A loop whose `body` turns `%x`, `%y` and `%sum` into `%next`, which it stores, or sums if `sum` is its type.
fn kernel(lane: &str, sum: Option<&str>, body: &str) -> String {
    let (result, store) = match sum {
        Some(ty) => (ty, String::new()),
        None => (lane, format!("store {lane} %next, ptr %out.at")),
    };
    let returned = if sum.is_some() { "%next" } else { "zeroinitializer" };
    format!(
        "define {result} @kernel(i64 %n, ptr noalias %out, ptr noalias %a, ptr noalias %b) {{
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  {phi}
  %a.at = getelementptr inbounds {lane}, ptr %a, i64 %i
  %b.at = getelementptr inbounds {lane}, ptr %b, i64 %i
  %out.at = getelementptr inbounds {lane}, ptr %out, i64 %i
  %x = load {lane}, ptr %a.at
  %y = load {lane}, ptr %b.at
  {body}
  {store}
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %result = phi {result} [ zeroinitializer, %entry ], [ {returned}, %loop ]
  ret {result} %result
}}
",
        phi = sum.map_or(String::new(), |ty| format!("%sum = phi {ty} [ 0, %entry ], [ %next, %loop ]")),
        body = body.replace("; ", "\n  "),
    )
}

fn dot(lane: &str, [first, second]: [&str; 2], sum: &str, fold: &str) -> String {
    let factors = format!("%p = {first} {lane} %x to {sum}; %q = {second} {lane} %y to {sum}");
    kernel(lane, Some(sum), &format!("{factors}; %term = mul {sum} %p, %q; %next = {fold} {sum} %sum, %term"))
}

fn guarded_dot() -> String {
    let product = "%p = zext i8 %x to i32; %q = sext i8 %y to i32; %product = mul i32 %p, %q";
    let guard = "%on = icmp ugt i8 %x, 9; %term = select i1 %on, i32 %product, i32 0";
    kernel("i8", Some("i32"), &format!("{product}; {guard}; %next = add i32 %sum, %term"))
}

fn byte_sum(sum: &str) -> String {
    kernel("i8", Some(sum), &format!("%term = zext i8 %x to {sum}; %next = add {sum} %sum, %term"))
}

fn absolute_differences() -> String {
    let difference = "%p = zext i8 %x to i32; %q = zext i8 %y to i32; %d = sub nsw i32 %p, %q";
    kernel(
        "i8",
        Some("i32"),
        &format!("{difference}; %term = call i32 @llvm.abs.i32(i32 %d, i1 true); %next = add i32 %sum, %term"),
    )
}

/// `y > 0 ? operation : x`.
fn masked(lane: &str, operation: &str) -> String {
    let test =
        if lane.starts_with('i') { format!("icmp sgt {lane} %y, 0") } else { format!("fcmp ogt {lane} %y, 0.0") };
    kernel(lane, None, &format!("%on = {test}; %new = {operation}; %next = select i1 %on, {lane} %new, {lane} %x"))
}

fn funnel(name: &str, lane: &str, amount: &str) -> String {
    masked(lane, &format!("call {lane} @llvm.{name}.{lane}({lane} %x, {lane} %x, {lane} {amount})"))
}

fn rows() -> Vec<Row> {
    let [unsigned, mixed, signed] = [["zext", "zext"], ["zext", "sext"], ["sext", "sext"]];
    let average = "%p = zext i8 %x to i32; %q = zext i8 %y to i32; %s = add i32 %p, %q; %t = add i32 %s, 1; %h = lshr i32 %t, 1; %next = trunc i32 %h to i8";
    let high = "%p = sext i16 %x to i32; %q = sext i16 %y to i32; %m = mul i32 %p, %q; %h = lshr i32 %m, 16; %next = trunc i32 %h to i16";
    let quotient = "%d = lshr i32 %y, 1; %e = or i32 %d, 1; %next = sdiv i32 %x, %e";
    let table: Vec<(&[&str], String, &str)> = vec![
        (&["icelake-server", "znver5"], dot("i8", mixed, "i32", "add"), "vpdpbusd"),
        (&["icelake-server"], dot("i8", signed, "i32", "add"), "vpdpbusd"),
        (&["icelake-server"], dot("i8", unsigned, "i32", "sub"), "vpdpbusd"),
        (&["icelake-server"], guarded_dot(), "vpdpbusd"),
        (&["icelake-server"], dot("i16", signed, "i32", "add"), "vpdpwssd"),
        (&["x86-64", "haswell", "skylake-avx512", "knl"], dot("i16", signed, "i32", "add"), "pmaddwd"),
        (&["x86-64", "haswell"], dot("i8", unsigned, "i32", "add"), "pmaddwd"),
        (&["sandybridge", "haswell", "skylake-avx512"], dot("i8", signed, "i32", "add"), "pmaddubsw"),
        (&["haswell"], dot("i8", mixed, "i64", "add"), "pmaddubsw"),
        (&["haswell"], dot("i32", unsigned, "i64", "add"), "pmuludq"),
        (&["x86-64", "haswell", "knl"], byte_sum("i64"), "psadbw"),
        (&["x86-64", "haswell", "skylake-avx512"], absolute_differences(), "psadbw"),
        (&["skylake-avx512", "knl"], funnel("fshl", "i32", "7"), "vprold{"),
        (&["skylake-avx512", "knl"], funnel("fshl", "i64", "%y"), "vprolvq{"),
        (&["skylake-avx512"], funnel("fshr", "i32", "%y"), "vprorvd{"),
        (&["skylake-avx512", "knl"], masked("i32", "shl i32 %x, 5"), "vpslld{"),
        (&["skylake-avx512"], masked("i16", "lshr i16 %x, 5"), "vpsrlw{"),
        (&["skylake-avx512", "knl"], masked("i64", "ashr i64 %x, 3"), "vpsraq{"),
        (&["skylake-avx512", "knl"], masked("double", "call double @llvm.sqrt.f64(double %x)"), "vsqrtpd{"),
        (&["sandybridge", "haswell", "knl"], masked("i16", "lshr i16 %x, 5"), "pblendvb"),
        (&["x86-64", "haswell"], kernel("i8", None, "%next = call i8 @llvm.uadd.sat.i8(i8 %x, i8 %y)"), "paddusb"),
        (&["x86-64", "haswell"], kernel("i8", None, average), "pavgb"),
        (&["x86-64", "haswell"], kernel("i16", None, high), "pmulhw"),
        (&["znver3"], kernel("i32", None, quotient), "divpd"),
    ];
    let rows = table
        .into_iter()
        .flat_map(|(cpus, text, instruction)| cpus.iter().map(move |cpu| Row { cpu, text: text.clone(), instruction }));
    rows.collect()
}

impl Row {
    fn setup(&self, uf: u32) -> Setup {
        let mut setup = Setup::forced(self.cpu);
        setup.options.uf = Some(uf);
        setup
    }

    fn mnemonic(&self) -> &str {
        self.instruction.trim_end_matches('{')
    }

    fn is_in(&self, assembly: &str) -> bool {
        let has_mask = |line: &str| !self.instruction.ends_with('{') || line.contains("{k") || line.contains("{%k");
        assembly.lines().any(|line| line.contains(self.mnemonic()) && has_mask(line))
    }

    fn check(&self, uf: u32) -> Result<(), Box<dyn std::error::Error>> {
        let (setup, mut random) = (self.setup(uf), Rng::with_seed(uf.into()));
        let subject = Subject::new(lift(&self.text, &setup.target)?, &setup)?;
        let function = &subject.lowered.function;
        let is_chosen = subject.lowered.blocks.iter().flatten().any(|selected| {
            let is_masked = function[selected.value].op == Op::Select && selected.value != selected.operation;
            selected.form.mnemonic.ends_with(self.mnemonic()) && (is_masked || !self.instruction.ends_with('{'))
        });
        if !is_chosen {
            return Err("another form is chosen".into());
        }
        if vplan_native::check_target(&setup.target).is_ok()
            && !self.is_in(&vplan_native::listing(&subject.vector, &setup.target)?)
        {
            return Err("the machine code lacks it".into());
        }
        let (settings, code) = (subject.random_settings(&mut random), Jit::compile(&subject)?);
        let count = *subject.boundary_counts(1).last().expect("there are counts");
        let reference = subject.reference(count, &settings, &mut random).ok_or("no input is defined")?;
        if !subject.compare(&reference, &settings)? {
            return Err("the vector loop does not run".into());
        }
        Ok(code.map_or(Ok(()), |code| Jit::default().compare(&code, &reference))?)
    }

    fn check_through_llvm(&self) -> Result<(), Box<dyn std::error::Error>> {
        let Setup { target, options, .. } = self.setup(2);
        let text = format!("target triple = \"x86_64-unknown-linux-gnu\"\n{}", self.text);
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, Module::parse(&text)?.vectorize(Some(target), &options)?.text)?;
        let output =
            std::process::Command::new("llc-22").args(["-o", "-", "-mcpu", self.cpu]).arg(file.path()).output()?;
        match self.is_in(&String::from_utf8(output.stdout)?) {
            true => Ok(()),
            false => Err(format!("llc's code lacks it. {}", String::from_utf8(output.stderr)?).into()),
        }
    }
}

fn assert_all(check: impl Fn(&Row) -> Result<(), Box<dyn std::error::Error>>) {
    let failure = |(place, row): (usize, &Row)| {
        Some(format!("row {place}, {} on {}: {}", row.instruction, row.cpu, check(row).err()?))
    };
    let failures: Vec<String> = rows().iter().enumerate().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[rstest]
fn the_form_is_chosen_encoded_and_right(#[values(1, 3)] uf: u32) {
    assert_all(|row| row.check(uf));
}

#[test]
#[ignore = "needs llc-22"]
fn llvm_makes_the_same_instruction() {
    assert_all(Row::check_through_llvm);
}
