//! The two tables of the attributes of functions, variables and calls: keywords, and strings.

use super::features;
use super::processor::Processor;
use crate::llvm::fault::{Result, unsupported};
use chordal_ir::{Attributes, Diagnostic, Effects, Inlining, Param, ParamFacts, Target};
use std::ops::Range;

/// The alignment of the stack on every target, in bytes.
const STACK_ALIGN: u32 = 16;
/// Probes are at most this far apart, in bytes.
const PROBE_DISTANCE: u64 = 4096;

/// Which functions get a stack canary.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    #[default]
    None,
    /// Those with a character buffer.
    Buffers,
    /// Those with any array, or a variable whose address is taken.
    Strong,
    All,
}

/// An attribute whose value is a name or a message.
#[derive(Clone, Copy, PartialEq)]
pub enum Text {
    /// The section of a variable that names none: if it is all zero, if it is writable, if it is constant, and if it is
    /// constant but holds addresses.
    ZeroSection,
    DataSection,
    ConstantSection,
    RelocatedSection,
    CodeSection,
    /// The function that is called in the place of a trap.
    TrapFunction,
    /// What to say of a call that is left after optimisation.
    CallError,
    CallWarning,
}

/// What few functions have.
#[derive(Clone, Default)]
struct Rare {
    /// Each with its place. A later one overrides an earlier one.
    texts: Vec<(Text, Box<[u8]>, usize)>,
    /// Why a definition cannot be compiled. That means nothing to a caller, so a declaration may have it.
    refusal: Option<Diagnostic>,
}

/// What the parts of `memory(..)` come to.
pub struct MemoryEffects(Effects);

impl MemoryEffects {
    pub fn none() -> MemoryEffects {
        MemoryEffects(Effects::NO_READ | Effects::NO_WRITE | Effects::ARGUMENT_MEMORY_ONLY)
    }

    /// Allows access to one kind of memory.
    pub fn allow(&mut self, reads: bool, writes: bool, is_argument_memory: bool) {
        if reads {
            self.0 -= Effects::NO_READ;
        }
        if writes {
            self.0 -= Effects::NO_WRITE;
        }
        if (reads || writes) && !is_argument_memory {
            self.0 -= Effects::ARGUMENT_MEMORY_ONLY;
        }
    }
}

#[derive(Clone, Default)]
pub struct FunctionAttributes {
    pub effects: Effects,
    pub attributes: Attributes,
    pub inlining: Inlining,
    pub protection: Protection,
    /// None of its calls may become a jump, but for those that must.
    pub forbids_tail_calls: bool,
    /// The call is of the library's function, whatever the declaration says.
    pub is_builtin: bool,
    /// An object may lie at address zero, so a pointer into one may be null.
    pub is_null_valid: bool,
    /// The smallest array that counts as a buffer, if an attribute says.
    pub buffer_size: Option<u64>,
    pub frame_limit: Option<u32>,
    pub reserved_registers: u32,
    /// What it does without, although the module's flags ask for it.
    pub declined: Attributes,
    pub processor: Processor,
    /// A bit for each argument that `allocsize` names.
    size_arguments: u32,
    /// What [`features::unclearable_registers`] has found, and where.
    unclearable: Option<((&'static str, Attributes), usize)>,
    rare: Option<Box<Rare>>,
}

impl FunctionAttributes {
    /// An attribute's string and its place, if it has been given.
    #[inline]
    pub fn text(&self, which: Text) -> Option<(&[u8], usize)> {
        self.rare.as_ref()?.texts.iter().rfind(|text| text.0 == which).map(|(_, text, at)| (&**text, *at))
    }

    /// Marks the parameters that `allocsize` names, if each of the `count` that LLVM has is one of `params`.
    pub fn mark_allocation_size(&self, params: &mut [Param], count: usize) {
        let named = u32::BITS - self.size_arguments.leading_zeros();
        if params.len() == count && named as usize <= count {
            for index in (0..named).filter(|index| self.size_arguments >> index & 1 != 0) {
                params[index as usize].facts |= ParamFacts::ALLOCATION_SIZE;
            }
        }
    }

    /// Fails if a function with these attributes cannot be compiled.
    pub fn check_definition(&self) -> Result<()> {
        if let Some(((feature, demand), at)) = self.unclearable
            && self.attributes.contains(demand)
        {
            return unsupported(at, "clearing of all registers with the target feature", feature);
        }
        self.rare.as_ref().and_then(|rare| rare.refusal.clone()).map_or(Ok(()), |refusal| Err(Box::new(refusal)))
    }

    /// Takes in the attributes that follow these.
    pub fn add(&mut self, other: &FunctionAttributes) {
        self.effects |= other.effects;
        self.attributes |= other.attributes;
        if other.inlining != Inlining::Auto {
            self.inlining = other.inlining;
        }
        self.protection = self.protection.max(other.protection);
        self.forbids_tail_calls |= other.forbids_tail_calls;
        self.is_builtin |= other.is_builtin;
        self.is_null_valid |= other.is_null_valid;
        self.buffer_size = self.buffer_size.or(other.buffer_size);
        self.frame_limit = self.frame_limit.or(other.frame_limit);
        self.reserved_registers |= other.reserved_registers;
        self.declined |= other.declined;
        self.unclearable = self.unclearable.or(other.unclearable);
        self.processor.add(other.processor);
        if other.size_arguments != 0 {
            self.size_arguments = other.size_arguments;
        }
        if let Some(theirs) = &other.rare {
            let own = self.rare.get_or_insert_default();
            own.texts.extend_from_slice(&theirs.texts);
            own.refusal = own.refusal.take().or_else(|| theirs.refusal.clone());
        }
    }

    fn refuse(&mut self, span: Range<usize>, message: String) {
        self.rare.get_or_insert_default().refusal.get_or_insert(Diagnostic::new(span, message));
    }

    fn refuse_attribute(&mut self, name: &[u8], at: usize) {
        self.refuse(at..at, format!("the function attribute `{}` is not supported", String::from_utf8_lossy(name)));
    }

    pub fn add_memory(&mut self, memory: MemoryEffects) {
        self.effects |= memory.0;
    }

    pub fn add_stack_alignment(&mut self, align: u32, at: usize) {
        self.attributes |= Attributes::REALIGN_STACK;
        if align > STACK_ALIGN {
            self.refuse_attribute(format!("alignstack={align}").as_bytes(), at);
        }
    }

    /// Keeps the arguments of `allocsize` as a set. That is empty where no set can say the same, since this is only a
    /// promise.
    pub fn add_allocation_size(&mut self, size: u64, count: Option<u64>) {
        let is_set = count != Some(size) && size.max(count.unwrap_or(0)) < u32::BITS.into();
        self.size_arguments = if is_set { 1 << size | count.map_or(0, |count| 1 << count) } else { 0 };
    }

    /// Takes in `allockind`. A function that reallocates is neither of the two.
    pub fn add_allocation_kind(&mut self, allocates: bool, frees: bool) {
        self.effects.set(Effects::ALLOCATES, allocates);
        self.effects.set(Effects::FREES, frees);
    }

    /// Takes in a keyword other than those four, whose arguments do not matter, and says whether the table has it.
    pub fn add_keyword(&mut self, word: &[u8], at: usize) -> bool {
        match word {
            // Honoured.
            b"noreturn" => self.effects |= Effects::NO_RETURN,
            b"nounwind" => self.effects |= Effects::NO_UNWIND,
            b"willreturn" => self.effects |= Effects::WILL_RETURN,
            b"returns_twice" => self.effects |= Effects::RETURNS_TWICE,
            b"cold" => self.effects |= Effects::COLD,
            b"nobuiltin" => self.effects |= Effects::NO_BUILTIN,
            b"null_pointer_is_valid" => self.is_null_valid = true,
            b"builtin" => self.is_builtin = true,
            b"readnone" => self.effects |= Effects::NO_READ | Effects::NO_WRITE,
            b"readonly" => self.effects |= Effects::NO_WRITE,
            b"writeonly" => self.effects |= Effects::NO_READ,
            b"argmemonly" => self.effects |= Effects::ARGUMENT_MEMORY_ONLY,
            b"alwaysinline" => self.inlining = Inlining::Always,
            b"noinline" => self.inlining = Inlining::Never,
            b"inlinehint" if self.inlining == Inlining::Auto => self.inlining = Inlining::Hint,
            b"optsize" => self.attributes |= Attributes::OPTIMIZE_SIZE,
            b"minsize" => self.attributes |= Attributes::MINIMIZE_SIZE,
            b"optnone" => self.attributes |= Attributes::NO_OPTIMIZE,
            b"naked" => self.attributes |= Attributes::NAKED,
            b"noredzone" => self.attributes |= Attributes::NO_RED_ZONE,
            b"nonlazybind" => self.effects |= Effects::NO_PLT,
            b"nomerge" => self.effects |= Effects::NO_MERGE,
            b"nocf_check" => self.effects |= Effects::UNTRACKED,
            b"strictfp" => self.attributes |= Attributes::STRICT_FLOAT,
            b"ssp" => self.protection = Protection::Buffers,
            b"sspstrong" => self.protection = Protection::Strong,
            b"sspreq" => self.protection = Protection::All,
            // Promises and hints.
            b"hot"
            | b"inaccessiblememonly"
            | b"inaccessiblemem_or_argmemonly"
            | b"inlinehint"
            | b"mustprogress"
            | b"nocallback"
            | b"nocreateundeforpoison"
            | b"nofree"
            | b"norecurse"
            | b"nosync"
            | b"optdebug"
            | b"optforfuzzing"
            | b"speculatable"
            | b"vscale_range" => {}
            // There are always unwind tables, and a coroutine is known by its intrinsics.
            b"uwtable" | b"presplitcoroutine" => {}
            // What only graphics processors heed, or no target any longer, or only something that is refused.
            b"convergent"
            | b"nodivergencesource"
            | b"jumptable"
            | b"noprofile"
            | b"skipprofile"
            | b"disable_sanitizer_instrumentation"
            | b"nosanitize_bounds"
            | b"nosanitize_coverage"
            | b"coro_elide_safe"
            | b"coro_only_destroy_when_complete" => {}
            // Hardening, instrumentation, and code of other kinds.
            b"fn_ret_thunk_extern"
            | b"hybrid_patchable"
            | b"noduplicate"
            | b"noimplicitfloat"
            | b"safestack"
            | b"shadowcallstack"
            | b"speculative_load_hardening" => self.refuse_attribute(word, at),
            _ if word.starts_with(b"sanitize_") => self.refuse_attribute(word, at),
            _ => return false,
        }
        true
    }

    /// Takes in a string. In text, the two places are those of the opening quotes.
    pub fn add_string(&mut self, key: &[u8], value: &[u8], target: Target, [at, value_at]: [usize; 2]) -> Result<()> {
        let number = || str::from_utf8(value).ok()?.parse::<u64>().ok();
        let quoted = |text: &[u8]| format!("\"{}\"", text.escape_ascii());
        let mut keep = |which: Text| self.rare.get_or_insert_default().texts.push((which, value.into(), value_at));
        match (key, value) {
            // Honoured.
            (b"bss-section", _) => keep(Text::ZeroSection),
            (b"data-section", _) => keep(Text::DataSection),
            (b"rodata-section", _) => keep(Text::ConstantSection),
            (b"relro-section", _) => keep(Text::RelocatedSection),
            (b"implicit-section-name", _) => keep(Text::CodeSection),
            (b"trap-func-name", [_, ..]) => keep(Text::TrapFunction),
            (b"dontcall-error", _) => keep(Text::CallError),
            (b"dontcall-warn", _) => keep(Text::CallWarning),
            (b"frame-pointer", b"all") | (b"no-frame-pointer-elim", b"true") => {
                self.attributes |= Attributes::FRAME_POINTER;
            }
            (b"frame-pointer", b"non-leaf") | (b"no-frame-pointer-elim-non-leaf", _) => {
                self.attributes |= Attributes::FRAME_POINTER_UNLESS_LEAF | Attributes::RESERVE_FRAME_POINTER;
            }
            (b"frame-pointer", b"non-leaf-no-reserve") => self.attributes |= Attributes::FRAME_POINTER_UNLESS_LEAF,
            (b"frame-pointer", b"reserved") => self.attributes |= Attributes::RESERVE_FRAME_POINTER,
            (b"target-features", _) => {
                self.processor.read_features(target, value);
                self.reserved_registers = features::reserved_registers(target, value);
                self.unclearable = features::unclearable_registers(target, value).map(|found| (found, at));
                self.attributes.set(Attributes::GENERAL_REGISTERS_ONLY, features::lacks_float_unit(target, value));
                if let Some((offset, entry)) = features::first_demand(target, value) {
                    let (start, name) = (value_at + 1 + offset, entry.escape_ascii());
                    self.refuse(start..start + entry.len(), format!("the target feature `{name}` is not supported"));
                } else if let Some(feature) = features::first_omission(target, value) {
                    self.refuse(at..at, format!("target features without `+{feature}` are not supported"));
                }
            }
            (b"target-cpu", _) if features::is_small_processor(target, value) => {
                let message = format!("the processor {} is not supported: the code needs SSE2", quoted(value));
                self.refuse(value_at..value_at, message);
            }
            (b"target-cpu", _) => self.processor.read_name(target, value),
            (b"tune-cpu", _) => self.processor.read_tuning(target, value),
            _ if key.starts_with(b"no-builtin") => self.effects |= Effects::NO_BUILTIN,
            (b"no-jump-tables", b"true") => self.attributes |= Attributes::NO_JUMP_TABLES,
            (b"disable-tail-calls", b"true") => self.forbids_tail_calls = true,
            (b"probe-stack", _) => self.attributes |= Attributes::PROBE_STACK,
            (b"stackrealign", _) => self.attributes |= Attributes::REALIGN_STACK,
            (b"branch-target-enforcement", b"" | b"true") => self.attributes |= Attributes::MARK_BRANCH_TARGETS,
            (b"branch-target-enforcement", b"false") => self.declined |= Attributes::MARK_BRANCH_TARGETS,
            (b"sign-return-address", b"all") => self.attributes |= Attributes::SIGN_IN_LEAF,
            (b"sign-return-address", b"non-leaf") => self.attributes |= Attributes::SIGN_RETURN_ADDRESS,
            (b"sign-return-address", b"none") => self.declined |= Attributes::SIGN_IN_LEAF,
            (b"zero-call-used-regs", _) if let Some(cleared) = cleared_registers(value) => self.attributes |= cleared,
            (b"stack-protector-buffer-size", _) => self.buffer_size = number(),
            (b"warn-stack-size", _) => self.frame_limit = number().and_then(|bytes| bytes.try_into().ok()),
            // What holds anyway.
            (b"guarded-control-stack", _) | (b"sign-return-address-key", b"a_key") => {}
            (b"stack-probe-size", _) if number().is_some_and(|bytes| bytes >= PROBE_DISTANCE) => {}
            (b"target-abi", _) if crate::llvm::module_flags::is_usual_abi(target, value) => {}
            (b"indirect-tls-seg-refs", _) | (_, b"false" | b"none" | b"skip") => {}
            (b"patchable-function-entry" | b"patchable-function-prefix", b"0") => {}
            (b"function-instrument", b"xray-never") => {}
            // Promises, hints and tuning. The subnormal modes only describe how the program has set the processor.
            (
                b"alloc-family"
                | b"alloc-variant-zeroed"
                | b"approx-func-fp-math"
                | b"denormal-fp-math"
                | b"denormal-fp-math-f32"
                | b"less-precise-fpmad"
                | b"min-legal-vector-width"
                | b"modular-format"
                | b"no-infs-fp-math"
                | b"no-inline-line-tables"
                | b"no-nans-fp-math"
                | b"no-realign-stack"
                | b"no-signed-zeros-fp-math"
                | b"no-stack-arg-probe"
                | b"no-trapping-math"
                | b"nooutline"
                | b"prefer-vector-width"
                | b"reciprocal-estimates"
                | b"thunk"
                | b"unsafe-fp-math"
                | b"vector-function-abi-variant",
                _,
            ) => {}
            // Other conventions, which a caller must follow too.
            (b"no_callee_saved_registers", _) => return unsupported(at, "function attribute", quoted(key)),
            _ if key.starts_with(b"aarch64_") => return unsupported(at, "function attribute", quoted(key)),
            // Hardening, instrumentation, and code of other kinds.
            (
                b"aarch64-jump-table-hardening"
                | b"branch-protection-pauth-lr"
                | b"branch-target-enforcement"
                | b"counting-function"
                | b"fentry-call"
                | b"frame-pointer"
                | b"function-instrument"
                | b"hw-shadow-stack"
                | b"instrument-function-entry"
                | b"instrument-function-entry-inlined"
                | b"instrument-function-exit"
                | b"instrument-function-exit-inlined"
                | b"interrupt"
                | b"mnop-mcount"
                | b"mrecord-mcount"
                | b"no_caller_saved_registers"
                | b"patchable-function"
                | b"patchable-function-entry"
                | b"patchable-function-prefix"
                | b"ptrauth-auth-traps"
                | b"ptrauth-calls"
                | b"ptrauth-indirect-gotos"
                | b"ptrauth-returns"
                | b"sign-return-address"
                | b"sign-return-address-key"
                | b"split-stack"
                | b"stack-probe-size"
                | b"target-abi"
                | b"use-soft-float"
                | b"xray-instruction-threshold"
                | b"zero-call-used-regs",
                _,
            ) => self.refuse_attribute(quoted(key).as_bytes(), at),
            // A front end's own.
            _ => {}
        }
        Ok(())
    }
}

/// What a value of `"zero-call-used-regs"` asks for. One that names only the registers of arguments gets the others too.
fn cleared_registers(value: &[u8]) -> Option<Attributes> {
    Some(match value.strip_suffix(b"-arg").unwrap_or(value) {
        b"used-gpr" => Attributes::CLEAR_USED_REGISTERS,
        b"used" => Attributes::CLEAR_USED_REGISTERS | Attributes::CLEAR_FLOAT_REGISTERS,
        b"all-gpr" => Attributes::CLEAR_ALL_REGISTERS,
        b"all" => Attributes::CLEAR_ALL_REGISTERS | Attributes::CLEAR_FLOAT_REGISTERS,
        _ => return None,
    })
}
