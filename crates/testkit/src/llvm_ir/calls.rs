//! Calls of new functions, with every way of passing values.

use super::constants::int;
use super::memory::Region;
use super::types::{DOUBLE, I1, I32, I64, Ty, list};
use super::writer::{Value, Writer};
use chordal_base::Arch;

#[derive(Clone)]
enum Parameter {
    /// With its attribute, if any.
    Direct(Ty, &'static str),
    /// So many bytes, which the callee gets a copy of.
    Copied(u32),
    /// So many bytes of the caller's.
    Shared(u32),
}

struct Signature {
    convention: &'static str,
    result: Ty,
    result_attribute: &'static str,
    parameters: Vec<Parameter>,
}

impl Parameter {
    fn spelled(&self, name: &str) -> String {
        match self {
            Parameter::Direct(ty, attribute) => format!("{ty} {attribute} {name}"),
            Parameter::Copied(bytes) => format!("ptr byval([{bytes} x i8]) align 16 {name}"),
            Parameter::Shared(_) => format!("ptr {name}"),
        }
    }
}

impl Signature {
    /// What follows `define` or `call`.
    fn spelled(&self, callee: &str, arguments: &[String]) -> String {
        let Signature { convention, result, result_attribute, parameters } = self;
        let arguments = list(parameters.iter().zip(arguments).map(|(parameter, name)| parameter.spelled(name)));
        format!("{convention} {result_attribute} {result} {callee}({arguments})")
    }
}

impl Writer {
    pub fn call(&mut self) {
        if self.one_in(12) {
            return self.variadic_call();
        }
        let signature = self.signature();
        let mut callee = self.helper(&signature, true);
        if self.one_in(5) {
            let pointer = self.global("pointer", format!("global ptr {callee}"));
            callee = self.define(&Ty::Ptr, format!("load ptr, ptr {pointer}")).name;
        }
        // After a second call, the helper's only caller no longer decides about inlining it.
        for _ in 0..self.choose(&[1, 1, 2]) {
            let arguments = self.arguments(&signature);
            let result = self.may_throw(Some(&signature.result), &signature.spelled(&callee, &arguments));
            // The x87 quiets a signalling NaN. i686 returns floats through it, and `llc` on x86-64 the third of several.
            let has_several =
                result.ty.is_aggregate() || result.ty.lanes().is_some_and(|lanes| !lanes.is_power_of_two());
            let result = result.loose_if(self.arch == Arch::I686 || self.arch == Arch::X86_64 && has_several);
            self.show(&result);
            self.keep(result);
        }
    }

    fn signature(&mut self) -> Signature {
        let count = self.choose(&[0, 1, 1, 2, 2, 3, 4, 10]);
        let parameters = (0..count).map(|_| match self.rng.u32(..12) {
            0 => Parameter::Copied(self.choose(&[16, 32, 48, 80])),
            1 => Parameter::Shared(self.choose(&[8, 16, 24])),
            _ => {
                // On RISC-V, `llc` puts a large member that it passes by address on top of the other members.
                let is_large = |member: &Ty| member.is_vector() || member.width() > 128;
                let ty = match self.some_type() {
                    ty if self.arch == Arch::Riscv64 && ty.is_aggregate() && ty.holds(&is_large) => self.new_int(),
                    ty => ty,
                };
                let attribute = self.extension(&ty);
                Parameter::Direct(ty, attribute)
            }
        });
        let (parameters, result) = (parameters.collect(), self.some_type());
        Signature {
            convention: self.choose(&["", "", "fastcc"]),
            result_attribute: self.extension(&result),
            result,
            parameters,
        }
    }

    fn extension(&mut self, ty: &Ty) -> &'static str {
        if matches!(ty, Ty::Int(_)) { self.choose(&["", "signext", "zeroext"]) } else { "" }
    }

    fn arguments(&mut self, signature: &Signature) -> Vec<String> {
        let arguments = signature.parameters.iter().map(|parameter| match parameter {
            Parameter::Direct(ty, _) => self.value(ty).name,
            Parameter::Copied(bytes) | Parameter::Shared(bytes) => self.address(*bytes, 16).0.name,
        });
        arguments.collect()
    }

    /// Defines a function, and gives its name.
    fn helper(&mut self, signature: &Signature, may_pass_on: bool) -> String {
        let (name, mut names, mut values, mut regions) = (self.fresh_global("helper"), vec![], vec![], vec![]);
        for parameter in &signature.parameters {
            let name = self.fresh("%p");
            match parameter {
                Parameter::Direct(ty, _) => values.push(Value::new(ty, &name)),
                &Parameter::Copied(bytes) | &Parameter::Shared(bytes) => {
                    regions.push(Region { start: Value::new(&Ty::Ptr, &name), bytes });
                }
            }
            names.push(name);
        }
        let (linkage, inlining) =
            (self.perhaps("internal"), self.choose(&["", "noinline", "noinline", "alwaysinline"]));
        let header = format!("{linkage} {} {inlining}", signature.spelled(&name, &names));
        self.function(&header, values.clone(), |writer| {
            writer.body.regions = regions.clone();
            if writer.one_in(3) {
                writer.throw_some();
            }
            writer.statements(2);
            values.iter().for_each(|value| writer.show(value));
            regions.iter().for_each(|region| writer.show_region(region));
            let result = match may_pass_on && regions.is_empty() && writer.one_in(4) {
                true => writer.tail_call(signature),
                false => writer.value(&signature.result),
            };
            writer.emit(format!("ret {result}"));
        });
        name
    }

    /// Calls another function of the same signature, with the parameters in another order.
    fn tail_call(&mut self, signature: &Signature) -> Value {
        let (callee, arguments) = (self.helper(signature, false), self.arguments(signature));
        // `llc` gives up on a forced tail call that needs memory for its arguments or its result.
        let is_small = |ty: &Ty| !ty.is_aggregate() && !ty.is_vector() && ty.width() <= self.word().width();
        let is_simple = |parameter: &Parameter| matches!(parameter, Parameter::Direct(ty, _) if is_small(ty));
        let can_be_forced =
            is_small(&signature.result) && signature.parameters.len() < 8 && signature.parameters.iter().all(is_simple);
        let marker = if can_be_forced { self.choose(&["tail", "musttail"]) } else { "tail" };
        self.define(&signature.result, format!("{marker} call {}", signature.spelled(&callee, &arguments)))
    }

    /// Calls a function that hands its variable arguments, and a copy of the list, to the driver.
    fn variadic_call(&mut self) {
        let (name, mut letters, mut arguments) = (self.fresh_global("variadic"), String::new(), String::new());
        self.function(&format!("i32 {name}(ptr %letters, ...)"), Vec::new(), |writer| {
            let (list, copy) = (writer.slot("[4 x i64]"), writer.slot("[4 x i64]"));
            writer.emit(format!("call void @llvm.va_start({list})"));
            writer.emit(format!("call void @llvm.va_copy({copy}, {list})"));
            let [first, second] = [list, copy].map(|list| {
                let digest = writer.define(&I32, format!("call i32 @digest_list(ptr %letters, {list})"));
                writer.emit(format!("call void @llvm.va_end({list})"));
                digest
            });
            let sum = writer.binary("add", &first, &second);
            writer.emit(format!("ret {sum}"));
        });
        for _ in 0..self.rng.u32(..20) {
            let (letter, ty) = self.choose(&[('i', I32), ('l', I64), ('d', Ty::Float(DOUBLE))]);
            letters.push(letter);
            arguments += &format!(", {}", self.value(&ty));
        }
        let letters = self.global("letters", format!("constant [{} x i8] c\"{letters}\\00\"", letters.len() + 1));
        let digest = self.define(&I32, format!("call i32 (ptr, ...) {name}(ptr {letters}{arguments})"));
        self.show(&digest);
    }

    /// Leaves a function by `__builtin_longjmp`, in some rounds.
    pub fn builtin_jump(&mut self) {
        let (jumper, catcher) = (self.fresh_global("jumper"), self.fresh_global("catcher"));
        self.function(&format!("void {jumper}(ptr %buffer) noinline"), Vec::new(), |writer| {
            writer.sometimes(|writer| writer.emit("call void @llvm.eh.sjlj.longjmp(ptr %buffer)"));
            writer.emit("ret void");
        });
        self.function(&format!("i1 {catcher}() noinline \"frame-pointer\"=\"all\""), Vec::new(), |writer| {
            let buffer = writer.slot("[5 x ptr]");
            let frame = writer.intrinsic("frameaddress", &Ty::Ptr, &[&int(&I32, 0)]);
            let stack = writer.intrinsic("stacksave", &Ty::Ptr, &[]);
            let third = writer.define(&Ty::Ptr, format!("getelementptr ptr, {buffer}, i32 2"));
            writer.emit(format!("store {frame}, {buffer}"));
            writer.emit(format!("store {stack}, {third}"));
            let again = writer.intrinsic("eh.sjlj.setjmp", &I32, &[&buffer]);
            let is_first = writer.compare("icmp eq", &again, &int(&I32, 0));
            writer.when(&is_first, |writer| writer.emit(format!("call void {jumper}({buffer})")));
            writer.emit(format!("ret {is_first}"));
        });
        let returned = self.define(&I1, format!("call i1 {catcher}()"));
        self.show(&returned);
    }
}
