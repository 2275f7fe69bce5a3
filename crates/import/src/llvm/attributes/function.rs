//! The two tables of the attributes of functions, variables and calls: keywords, and strings.

use super::processor::Processor;
use super::{features, read_string_pair};
use crate::llvm::cursor::{Cursor, Result};
use chordal_ir::{Attributes, Diagnostic, Effects, Inlining, Param, ParamFacts, Target};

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

/// What a definition cannot be compiled with. It means nothing to a caller, so a declaration may have it.
#[derive(Clone, Copy)]
struct Refusal {
    start: u32,
    end: u32,
    cause: Cause,
}

#[derive(Clone, Copy)]
enum Cause {
    Attribute,
    Feature,
    Processor,
    /// A list of features lacks this one.
    Omission(&'static str),
}

#[derive(Clone, Copy, Default)]
pub struct FunctionAttributes {
    pub effects: Effects,
    pub attributes: Attributes,
    pub inlining: Inlining,
    pub protection: Protection,
    /// None of its calls may become a jump, but for those that must.
    pub forbids_tail_calls: bool,
    /// The smallest array that counts as a buffer, if the text says.
    pub buffer_size: Option<u64>,
    pub frame_limit: Option<u32>,
    pub processor: Processor,
    /// A bit for each argument that `allocsize` names.
    size_arguments: u32,
    /// The position of the string of each [`Text`], or zero.
    texts: [u32; Text::CallWarning as usize + 1],
    refusal: Option<Refusal>,
}

impl FunctionAttributes {
    /// The position of an attribute's string, if it has been given.
    pub fn text(&self, which: Text) -> Option<usize> {
        Some(self.texts[which as usize] as usize).filter(|&at| at != 0)
    }

    /// Marks the parameters that `allocsize` names, if each of the `count` in the text is one of `params`.
    pub fn mark_allocation_size(&self, params: &mut [Param], count: usize) {
        let named = u32::BITS - self.size_arguments.leading_zeros();
        if params.len() == count && named as usize <= count {
            for index in (0..named).filter(|index| self.size_arguments >> index & 1 != 0) {
                params[index as usize].facts |= ParamFacts::ALLOCATION_SIZE;
            }
        }
    }

    /// Fails if a function with these attributes cannot be compiled.
    pub fn check_definition(&self, text: &[u8]) -> Result<()> {
        let Some(Refusal { start, end, cause }) = self.refusal else { return Ok(()) };
        let span = start as usize..end as usize;
        let name = String::from_utf8_lossy(text[span.clone()].trim_ascii_end());
        let message = match cause {
            Cause::Attribute => format!("the function attribute `{name}` is not supported"),
            Cause::Feature => format!("the target feature `{name}` is not supported"),
            Cause::Processor => format!("the processor {name} is not supported: the code needs SSE2"),
            Cause::Omission(feature) => format!("target features without `+{feature}` are not supported"),
        };
        Err(Box::new(Diagnostic::new(span, message)))
    }

    #[inline]
    pub(super) fn add(&mut self, other: &FunctionAttributes) {
        self.effects |= other.effects;
        self.attributes |= other.attributes;
        if other.inlining != Inlining::Auto {
            self.inlining = other.inlining;
        }
        self.protection = self.protection.max(other.protection);
        self.forbids_tail_calls |= other.forbids_tail_calls;
        self.buffer_size = self.buffer_size.or(other.buffer_size);
        self.frame_limit = self.frame_limit.or(other.frame_limit);
        self.processor.add(other.processor);
        if other.size_arguments != 0 {
            self.size_arguments = other.size_arguments;
        }
        self.texts.iter_mut().zip(other.texts).for_each(|(own, theirs)| *own = theirs.max(*own));
        self.refusal = self.refusal.or(other.refusal);
    }

    fn refuse(&mut self, start: usize, length: usize, cause: Cause) {
        self.refusal.get_or_insert(Refusal { start: start as u32, end: (start + length) as u32, cause });
    }

    /// Takes an attribute, if one that the tables know is here.
    pub(super) fn eat_one(&mut self, cursor: &mut Cursor, target: Target) -> Result<bool> {
        if cursor.peek() == b'"' {
            return self.read_string(cursor, target).map(|()| true);
        }
        let (at, word) = (cursor.at, cursor.peek_word());
        match word {
            // Honoured.
            b"noreturn" => self.effects |= Effects::NO_RETURN,
            b"nounwind" => self.effects |= Effects::NO_UNWIND,
            b"willreturn" => self.effects |= Effects::WILL_RETURN,
            b"returns_twice" => self.effects |= Effects::RETURNS_TWICE,
            b"cold" => self.effects |= Effects::COLD,
            b"nobuiltin" => self.effects |= Effects::NO_BUILTIN,
            b"readnone" => self.effects |= Effects::NO_READ | Effects::NO_WRITE,
            b"readonly" => self.effects |= Effects::NO_WRITE,
            b"writeonly" => self.effects |= Effects::NO_READ,
            b"argmemonly" => self.effects |= Effects::ARGUMENT_MEMORY_ONLY,
            b"memory" => {
                cursor.take(word);
                self.effects |= read_memory_effects(cursor)?;
                return Ok(true);
            }
            b"alwaysinline" => self.inlining = Inlining::Always,
            b"noinline" => self.inlining = Inlining::Never,
            b"inlinehint" if self.inlining == Inlining::Auto => self.inlining = Inlining::Hint,
            b"optsize" | b"minsize" => self.attributes |= Attributes::OPTIMIZE_SIZE,
            b"optnone" => self.attributes |= Attributes::NO_OPTIMIZE,
            b"naked" => self.attributes |= Attributes::NAKED,
            b"noredzone" => self.attributes |= Attributes::NO_RED_ZONE,
            b"nonlazybind" => self.effects |= Effects::NO_PLT,
            b"nomerge" => self.effects |= Effects::NO_MERGE,
            b"ssp" => self.protection = Protection::Buffers,
            b"sspstrong" => self.protection = Protection::Strong,
            b"sspreq" => self.protection = Protection::All,
            b"alignstack" => {
                cursor.take(word);
                self.attributes |= Attributes::REALIGN_STACK;
                if read_stack_alignment(cursor)? > STACK_ALIGN {
                    self.refuse(at, cursor.at - at, Cause::Attribute);
                }
                return Ok(true);
            }
            b"allocsize" => {
                cursor.take(word);
                self.size_arguments = read_size_arguments(cursor)?;
                return Ok(true);
            }
            // Promises and hints.
            b"allockind"
            | b"builtin"
            | b"hot"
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
            // What holds anyway: there are always unwind tables, and nothing is inferred from an access about its
            // address. Strict floating point shows in intrinsics, which are refused.
            b"uwtable" | b"null_pointer_is_valid" | b"strictfp" => {}
            // What only graphics processors heed, or no target any longer, or only something that is refused.
            b"convergent"
            | b"nodivergencesource"
            | b"jumptable"
            | b"nocf_check"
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
            | b"presplitcoroutine"
            | b"safestack"
            | b"shadowcallstack"
            | b"speculative_load_hardening" => self.refuse(at, word.len(), Cause::Attribute),
            _ if word.starts_with(b"sanitize_") => self.refuse(at, word.len(), Cause::Attribute),
            _ => return Ok(false),
        }
        cursor.take(word);
        cursor.skip_arguments().map(|()| true)
    }

    fn read_string(&mut self, cursor: &mut Cursor, target: Target) -> Result<()> {
        let at = cursor.at;
        let (key, value, value_at) = read_string_pair(cursor)?;
        // An attribute without a value gets its key for a text, where it needs one.
        let value_at = value_at.unwrap_or(at);
        let number = || Cursor::new(value, 0).number().ok();
        let mut keep = |which: Text| self.texts[which as usize] = value_at as u32;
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
                if let Some((offset, entry)) = features::first_demand(target, value) {
                    self.refuse(value_at + 1 + offset, entry.len(), Cause::Feature);
                } else if let Some(feature) = features::first_omission(target, value) {
                    self.refuse(at, key.len() + 2, Cause::Omission(feature));
                }
            }
            (b"target-cpu", _) if features::is_small_processor(target, value) => {
                self.refuse(value_at, value.len() + 2, Cause::Processor);
            }
            (b"target-cpu", _) => self.processor.read_name(target, value),
            (b"tune-cpu", _) => self.processor.read_tuning(target, value),
            _ if key.starts_with(b"no-builtin") => self.effects |= Effects::NO_BUILTIN,
            (b"no-jump-tables", b"true") => self.attributes |= Attributes::NO_JUMP_TABLES,
            (b"disable-tail-calls", b"true") => self.forbids_tail_calls = true,
            (b"probe-stack", _) => self.attributes |= Attributes::PROBE_STACK,
            (b"stackrealign", _) => self.attributes |= Attributes::REALIGN_STACK,
            (b"stack-protector-buffer-size", _) => self.buffer_size = number(),
            (b"warn-stack-size", _) => self.frame_limit = number().and_then(|bytes| bytes.try_into().ok()),
            // What holds anyway.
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
            (b"no_callee_saved_registers", _) => return cursor.unsupported(at, "function attribute"),
            _ if key.starts_with(b"aarch64_") => return cursor.unsupported(at, "function attribute"),
            // Hardening, instrumentation, and code of other kinds.
            (
                b"aarch64-jump-table-hardening"
                | b"branch-protection-pauth-lr"
                | b"branch-target-enforcement"
                | b"counting-function"
                | b"fentry-call"
                | b"frame-pointer"
                | b"function-instrument"
                | b"guarded-control-stack"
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
                | b"split-stack"
                | b"stack-probe-size"
                | b"target-abi"
                | b"use-soft-float"
                | b"xray-instruction-threshold"
                | b"zero-call-used-regs",
                _,
            ) => self.refuse(at, key.len() + 2, Cause::Attribute),
            // A front end's own.
            _ => {}
        }
        Ok(())
    }
}

/// Reads `(N)`, or in a group `=N`.
fn read_stack_alignment(cursor: &mut Cursor) -> Result<u32> {
    if cursor.eat(b'=') {
        return cursor.alignment();
    }
    cursor.expect(b'(')?;
    let align = cursor.alignment()?;
    cursor.expect(b')').map(|()| align)
}

/// Reads `(read, argmem: readwrite, ..)`.
fn read_memory_effects(cursor: &mut Cursor) -> Result<Effects> {
    let mut effects = Effects::NO_READ | Effects::NO_WRITE | Effects::ARGUMENT_MEMORY_ONLY;
    cursor.expect(b'(')?;
    let mut first = true;
    while cursor.next_element(std::mem::take(&mut first), b')')? {
        let word = cursor.word();
        let (place, access) = if cursor.eat(b':') { (word, cursor.word()) } else { (&b""[..], word) };
        match access {
            b"none" => continue,
            b"read" => effects -= Effects::NO_READ,
            b"write" => effects -= Effects::NO_WRITE,
            _ => effects -= Effects::NO_READ | Effects::NO_WRITE,
        }
        if place != b"argmem" {
            effects -= Effects::ARGUMENT_MEMORY_ONLY;
        }
    }
    Ok(effects)
}

/// Reads `(size)` or `(size, count)` as a set. It is empty where no set can say the same, since this is only a promise.
fn read_size_arguments(cursor: &mut Cursor) -> Result<u32> {
    cursor.expect(b'(')?;
    let size = cursor.number()?;
    let count = if cursor.eat(b',') { Some(cursor.number()?) } else { None };
    cursor.expect(b')')?;
    let is_set = count != Some(size) && size.max(count.unwrap_or(0)) < u32::BITS.into();
    Ok(if is_set { 1 << size | count.map_or(0, |count| 1 << count) } else { 0 })
}
