//! Random C signatures through the builder's own types, against gcc, as caller and as callee.
//!
//! Both sides know every scalar of every argument and result, and report those that arrive changed.

use crate::support::{Workshop, on_each_target, options};
use chordal::{Arch, Builder, Comparison, Emit, Global, Level, Signature, Type, Value};
use fastrand::Rng;
use std::fmt::Write;

on_each_target!(agree_with_gcc);

const SIGNATURES: usize = 60;

const SCALARS: [(Type, &str); 15] = [
    (Type::F32, "float"),
    (Type::F64, "double"),
    (Type::Bool, "_Bool"),
    (Type::I8, "signed char"),
    (Type::U8, "unsigned char"),
    (Type::I16, "short"),
    (Type::U16, "unsigned short"),
    (Type::I32, "int"),
    (Type::U32, "unsigned"),
    (Type::I64, "long long"),
    (Type::Usize, "unsigned long"),
    (Type::Ptr, "void *"),
    (Type::LongDouble, "long double"),
    (Type::I128, "__int128"),
    (Type::U128, "unsigned __int128"),
];

/// A value, with its type in both languages.
#[derive(Clone)]
struct Sample {
    ty: Type,
    c_type: String,
    contents: Contents,
}

#[derive(Clone)]
enum Contents {
    Int(i128),
    Float(f64),
    /// Each with how C reaches it.
    Members(Vec<(String, Sample)>),
}

struct Generator {
    rng: Rng,
    arch: Arch,
    c: String,
    types: usize,
}

impl Generator {
    fn scalar(&mut self, floats_only: bool) -> Sample {
        let count = if floats_only { 2 } else { SCALARS.len() - if self.arch == Arch::I686 { 2 } else { 0 } };
        let (ty, c_type) = SCALARS[self.rng.usize(..count)].clone();
        let contents = match ty {
            Type::F32 | Type::F64 | Type::LongDouble => Contents::Float(f64::from(self.rng.i16(..)) / 8.0),
            Type::Bool => Contents::Int(self.rng.i128(0..2)),
            _ => Contents::Int(self.rng.i128(..) >> (128 - 8 * ty.size(self.arch))),
        };
        Sample { ty, c_type: c_type.into(), contents }
    }

    fn sample(&mut self, depth: u32, floats_only: bool) -> Sample {
        let floats_only = floats_only || self.rng.u32(..4) == 0;
        if self.rng.u32(..5) < 2 + depth {
            return self.scalar(floats_only);
        }
        let (mut text, mut types, mut members) = (String::new(), Vec::new(), Vec::new());
        for index in 0..self.rng.usize(1..4) {
            let mut member = self.sample(depth + 1, floats_only);
            write!(text, "{} m{index}", member.c_type).unwrap();
            if self.rng.u32(..5) == 0 {
                let length = self.rng.u64(1..4);
                write!(text, "[{length}]").unwrap();
                let elements = (0..length).map(|at| (format!("[{at}]"), member.clone())).collect();
                member = Sample {
                    ty: Type::array(member.ty, length),
                    c_type: String::new(),
                    contents: Contents::Members(elements),
                };
            }
            text += "; ";
            types.push(member.ty.clone());
            members.push((format!(".m{index}"), member));
        }
        let (keyword, ty) = match self.rng.u32(..8) {
            0 => ("struct __attribute__((packed))", Type::packed_structure(types)),
            1 => {
                members.truncate(1);
                ("union", Type::union(types))
            }
            _ => ("struct", Type::structure(types)),
        };
        self.types += 1;
        let (name, size, align) = (format!("t{}", self.types), ty.size(self.arch), ty.align(self.arch));
        writeln!(self.c, "typedef {keyword} {{ {text}}} {name};").unwrap();
        writeln!(self.c, "_Static_assert(sizeof({name}) == {size} && _Alignof({name}) == {align}, \"\");").unwrap();
        Sample { ty, c_type: name, contents: Contents::Members(members) }
    }
}

impl Sample {
    fn c_initializer(&self) -> String {
        match &self.contents {
            &Contents::Int(value) if value != i128::from(value as i64) => {
                format!(
                    "(({})((unsigned __int128){}ull << 64 | {}ull))",
                    self.c_type,
                    (value >> 64) as u64,
                    value as u64
                )
            }
            &Contents::Int(value) if self.ty == Type::Ptr => format!("((void *)(long){}ull)", value as u64),
            &Contents::Int(value) => format!("(({})(long long){}ull)", self.c_type, value as u64),
            Contents::Float(value) => format!("(({}){value:?})", self.c_type),
            Contents::Members(members) => {
                format!(
                    "{{{}}}",
                    members.iter().map(|(_, member)| member.c_initializer()).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }

    fn c_value(&self) -> String {
        format!("({}){}", self.c_type, self.c_initializer())
    }

    fn c_check(&self, name: &str, report: &str) -> String {
        match &self.contents {
            Contents::Members(members) => {
                members.iter().map(|(path, each)| each.c_check(&format!("{name}{path}"), report)).collect()
            }
            _ => format!("note({name} == {}, \"{report}\");\n", self.c_initializer()),
        }
    }

    /// What `va_arg` must ask for in C.
    fn c_promoted(&self) -> &str {
        match self.ty {
            Type::Bool | Type::I8 | Type::U8 | Type::I16 | Type::U16 => "int",
            Type::F32 => "double",
            _ => &self.c_type,
        }
    }

    fn build(&self, b: &mut Builder) -> Value {
        match &self.contents {
            &Contents::Int(value) => b.int(&self.ty, value),
            &Contents::Float(value) => b.float(&self.ty, value),
            Contents::Members(members) => {
                let members: Vec<_> = members.iter().map(|(_, member)| member.build(b)).collect();
                b.aggregate(&self.ty, &members)
            }
        }
    }

    /// Returns how many scalars it checks.
    fn check(&self, b: &mut Builder, value: Value, note: Global, report: &str) -> usize {
        if let Contents::Members(members) = &self.contents {
            let check_member = |(index, (_, member)): (u64, &(String, Sample))| {
                let value = b.member(value, index);
                member.check(b, value, note, report)
            };
            return (0..).zip(members).map(check_member).sum();
        }
        let expected = self.build(b);
        let arguments = [b.compare(Comparison::Eq, value, expected), b.string(report)];
        b.call(note, &arguments);
        1
    }
}

fn agree_with_gcc(arch: Arch) {
    let c = "#include <stdarg.h>\n#include <stdio.h>\nstatic int right;\n\
             void note(_Bool same, const char *what) { if (same) right++; else puts(what); }\n";
    let mut generator = Generator { rng: Rng::with_seed(6), arch, c: c.into(), types: 0 };
    let mut b = Builder::new(arch);
    let note = b.declare_function("note", Signature::new([Type::Bool, Type::Ptr], Type::Void));
    let (mut main, mut scalars) = (String::new(), 0);
    for case in 0..SIGNATURES {
        let arguments: Vec<_> = (0..generator.rng.usize(1..14)).map(|_| generator.sample(0, false)).collect();
        let result = generator.sample(0, false);
        let fixed = if case % 3 == 0 { generator.rng.usize(1..=arguments.len()) } else { arguments.len() };
        let signature = Signature::new(arguments[..fixed].iter().map(|each| each.ty.clone()), result.ty.clone());
        let signature = if case % 3 == 0 { signature.variadic() } else { signature };

        let mut params: Vec<_> = (0..fixed).map(|at| format!("{} a{at}", arguments[at].c_type)).collect();
        params.extend((case % 3 == 0).then(|| "...".into()));
        let (c, params, c_result) = (&mut generator.c, params.join(", "), &result.c_type);
        writeln!(
            c,
            "{c_result} ours{case}({params}); void calls_theirs{case}(void);\n{c_result} theirs{case}({params}) {{"
        )
        .unwrap();
        for (at, argument) in arguments.iter().enumerate() {
            if at == fixed {
                writeln!(c, "va_list list; va_start(list, a{});", fixed - 1).unwrap();
            }
            if at >= fixed {
                writeln!(c, "{} a{at} = va_arg(list, {});", argument.c_type, argument.c_promoted()).unwrap();
            }
            *c += &argument.c_check(&format!("a{at}"), &format!("gcc reads argument {at} of theirs{case}"));
        }
        writeln!(c, "return {};\n}}", result.c_value()).unwrap();
        let values = arguments.iter().map(Sample::c_value).collect::<Vec<_>>().join(", ");
        let checks = result.c_check("r", &format!("gcc reads the result of ours{case}"));
        writeln!(main, "{{ {c_result} r = ours{case}({values});\n{checks}calls_theirs{case}(); }}").unwrap();

        let ours = b.declare_function(&format!("ours{case}"), signature.clone());
        b.begin_function(ours);
        let list = (fixed < arguments.len()).then(|| b.va_start());
        for (at, argument) in arguments.iter().enumerate() {
            let value =
                if let Some(list) = list.filter(|_| at >= fixed) { b.va_arg(list, &argument.ty) } else { b.param(at) };
            scalars += argument.check(&mut b, value, note, &format!("ours{case} reads argument {at}"));
        }
        let value = result.build(&mut b);
        b.ret(value);
        b.end_function();

        let theirs = b.declare_function(&format!("theirs{case}"), signature);
        let caller = b.declare_function(&format!("calls_theirs{case}"), Signature::new([], Type::Void));
        b.begin_function(caller);
        let values: Vec<_> = arguments.iter().map(|argument| argument.build(&mut b)).collect();
        let value = b.call(theirs, &values);
        scalars += result.check(&mut b, value, note, &format!("Chordal reads the result of theirs{case}"));
        b.ret_void();
        b.end_function();
    }
    let (shop, module) = (Workshop::new(arch), b.finish().unwrap());
    let c = format!("{}int main(void) {{\n{main}printf(\"%d\\n\", right);\n}}\n", generator.c);
    let theirs = shop.path("theirs.o");
    let mut gcc = shop.tools.gcc();
    chordal_testkit::check(gcc.args(["-c", "-w", "-Wno-psabi"]).arg(shop.write("theirs.c", &c)).arg("-o").arg(&theirs))
        .unwrap();
    for level in [Level::O0, Level::O2] {
        let output = shop.run(&[theirs.clone(), shop.object("ours.o", &module, options(level), Emit::Object)], &[]);
        let outline: Vec<_> =
            c.lines().filter(|line| line.starts_with("typedef") || line.contains("; void calls_")).collect();
        assert!(output == format!("{}\n", 2 * scalars), "{}\nat {level:?}:\n{output}", outline.join("\n"));
    }
}
