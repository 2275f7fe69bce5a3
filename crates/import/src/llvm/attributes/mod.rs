//! The attributes of functions, calls and parameters, and calling conventions.
//!
//! One that only promises something may be passed over. One that changes the code is honoured or refused.

mod processor;

use super::cursor::{Cursor, Result};
use super::types::{Ty, Types};
use chordal_ir::{Attributes, Convention, Effects, Extension, Inlining, ParamFacts};
use hashbrown::HashMap;
use processor::Processor;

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

#[derive(Clone, Copy, Default)]
pub struct FunctionAttributes {
    pub effects: Effects,
    pub attributes: Attributes,
    pub inlining: Inlining,
    pub protection: Protection,
    /// The smallest array that counts as a buffer, if the text says.
    pub buffer_size: Option<u64>,
    pub processor: Processor,
    /// The position of an attribute that a definition cannot be compiled with.
    pub refused: Option<usize>,
}

/// The `#N` groups of a module.
pub type Groups = HashMap<u64, FunctionAttributes>;

pub fn read_groups(text: &[u8], positions: &[(u64, usize)]) -> Result<Groups> {
    let read_group = |&(number, at): &(u64, usize)| {
        let (mut cursor, mut group) = (Cursor::new(text, at), FunctionAttributes::default());
        cursor.expect(b'{')?;
        while !cursor.eat(b'}') {
            if !group.eat_one(&mut cursor)? {
                cursor.skip_token()?;
            }
        }
        Ok((number, group))
    };
    positions.iter().map(read_group).collect()
}

impl FunctionAttributes {
    /// Adds the attributes and groups that stand at `cursor`.
    #[inline]
    pub fn read(&mut self, cursor: &mut Cursor, groups: &Groups) -> Result<()> {
        loop {
            if cursor.peek() == b'#'
                && let Some((number, end)) = cursor.digits(cursor.at + 1)
            {
                let Some(group) = groups.get(&number) else {
                    let message = format!("the attributes `#{number}` are not defined; is the file cut short?");
                    return cursor.fail_at(cursor.at, message);
                };
                self.add(group);
                cursor.advance_to(end);
            } else if cursor.peek() == b'%' || !self.eat_one(cursor)? {
                return Ok(());
            }
        }
    }

    fn add(&mut self, other: &FunctionAttributes) {
        self.effects |= other.effects;
        self.attributes |= other.attributes;
        if other.inlining != Inlining::Auto {
            self.inlining = other.inlining;
        }
        self.protection = self.protection.max(other.protection);
        self.buffer_size = self.buffer_size.or(other.buffer_size);
        self.processor.add(other.processor);
        self.refused = self.refused.or(other.refused);
    }

    fn eat_one(&mut self, cursor: &mut Cursor) -> Result<bool> {
        if cursor.peek() == b'"' {
            return self.read_string_attribute(cursor).map(|()| true);
        }
        let word = cursor.peek_word();
        match word {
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
            b"alignstack" => self.attributes |= Attributes::REALIGN_STACK,
            b"ssp" => self.protection = Protection::Buffers,
            b"sspstrong" => self.protection = Protection::Strong,
            b"sspreq" => self.protection = Protection::All,
            b"safestack"
            | b"shadowcallstack"
            | b"speculative_load_hardening"
            | b"fn_ret_thunk_extern"
            | b"presplitcoroutine" => self.refused = Some(cursor.at),
            b"allockind"
            | b"allocsize"
            | b"builtin"
            | b"convergent"
            | b"hot"
            | b"inaccessiblememonly"
            | b"inaccessiblemem_or_argmemonly"
            | b"inlinehint"
            | b"mustprogress"
            | b"nocallback"
            | b"nocf_check"
            | b"noduplicate"
            | b"nofree"
            | b"noimplicitfloat"
            | b"nomerge"
            | b"nonlazybind"
            | b"noprofile"
            | b"norecurse"
            | b"nosync"
            | b"null_pointer_is_valid"
            | b"speculatable"
            | b"strictfp"
            | b"uwtable"
            | b"vscale_range" => {}
            _ => return Ok(false),
        }
        cursor.take(word);
        cursor.skip_arguments().map(|()| true)
    }

    fn read_string_attribute(&mut self, cursor: &mut Cursor) -> Result<()> {
        let at = cursor.at;
        let key = cursor.raw_string()?;
        let value = if cursor.eat(b'=') { cursor.raw_string()? } else { b"" };
        match (key, value) {
            (b"frame-pointer", b"all" | b"reserved") => self.attributes |= Attributes::FRAME_POINTER,
            (b"frame-pointer", b"non-leaf" | b"non-leaf-no-reserve") => {
                self.attributes |= Attributes::FRAME_POINTER_UNLESS_LEAF;
            }
            (b"target-features", _) => self.processor.read_features(value),
            (b"target-cpu", _) => self.processor.read_name(value),
            _ if key.starts_with(b"no-builtin") => self.effects |= Effects::NO_BUILTIN,
            (b"probe-stack", _) => self.attributes |= Attributes::PROBE_STACK,
            (b"stackrealign", _) => self.attributes |= Attributes::REALIGN_STACK,
            (b"stack-protector-buffer-size", _) => self.buffer_size = Cursor::new(value, 0).number().ok(),
            (_, b"false" | b"none" | b"skip" | b"0") => {}
            (
                b"use-soft-float"
                | b"split-stack"
                | b"zero-call-used-regs"
                | b"patchable-function-entry"
                | b"sign-return-address"
                | b"branch-target-enforcement"
                | b"interrupt"
                | b"fentry-call"
                | b"no_caller_saved_registers"
                | b"instrument-function-entry"
                | b"instrument-function-entry-inlined",
                _,
            ) => self.refused = Some(at),
            _ => {}
        }
        Ok(())
    }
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

/// What a pointer parameter stands for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Plain,
    ByValue(Ty),
    ResultPointer,
    Nest,
    /// The address of an operand of inline assembly.
    Element(Ty),
}

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Copy, Default)]
pub struct ParamAttributes {
    pub extension: Extension,
    pub in_register: bool,
    pub facts: ParamFacts,
    pub role: Role,
    pub align: Option<u32>,
    pub stack_align: Option<u32>,
}

impl ParamAttributes {
    #[inline]
    pub fn read<'t>(cursor: &mut Cursor<'t>, types: &mut Types<'t, '_>) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        loop {
            if !cursor.eat_word("noundef")
                && (matches!(cursor.peek(), b'%' | b'@') || !attributes.eat_one(cursor, types)?)
            {
                return Ok(attributes);
            }
        }
    }

    fn eat_one<'t>(&mut self, cursor: &mut Cursor<'t>, types: &mut Types<'t, '_>) -> Result<bool> {
        let word = cursor.peek_word();
        match word {
            b"signext" => self.extension = Extension::Sign,
            b"zeroext" => self.extension = Extension::Zero,
            b"inreg" => self.in_register = true,
            b"sret" => self.role = Role::ResultPointer,
            b"nest" => self.role = Role::Nest,
            b"noalias" => self.facts |= ParamFacts::NO_ALIAS,
            b"nocapture" => self.facts |= ParamFacts::NO_CAPTURE,
            b"readonly" | b"readnone" => self.facts |= ParamFacts::READ_ONLY,
            b"nonnull" | b"dereferenceable" => self.facts |= ParamFacts::NON_NULL,
            b"captures" if cursor.text[cursor.at..].starts_with(b"captures(none)") => {
                self.facts |= ParamFacts::NO_CAPTURE;
            }
            b"align" | b"alignstack" => {
                cursor.take(word);
                let enclosed = cursor.eat(b'(');
                *(if word == b"align" { &mut self.align } else { &mut self.stack_align }) = Some(cursor.alignment()?);
                return if enclosed { cursor.expect(b')').map(|()| true) } else { Ok(true) };
            }
            b"byval" | b"elementtype" => {
                cursor.take(word);
                cursor.expect(b'(')?;
                self.role = match word {
                    b"byval" => Role::ByValue(types.read_sized(cursor)?),
                    _ => Role::Element(types.read(cursor)?),
                };
                return cursor.expect(b')').map(|()| true);
            }
            b"inalloca" | b"preallocated" | b"swiftself" | b"swiftasync" | b"swifterror" => {
                return cursor.unsupported(cursor.at, "attribute");
            }
            b"allocalign"
            | b"allocptr"
            | b"byref"
            | b"captures"
            | b"dead_on_return"
            | b"dead_on_unwind"
            | b"dereferenceable_or_null"
            | b"immarg"
            | b"initializes"
            | b"noext"
            | b"nofpclass"
            | b"nofree"
            | b"range"
            | b"returned"
            | b"writable"
            | b"writeonly" => {}
            b"" if cursor.peek() == b'"' => {
                return FunctionAttributes::default().read_string_attribute(cursor).map(|()| true);
            }
            _ => return Ok(false),
        }
        cursor.take(word);
        cursor.skip_arguments().map(|()| true)
    }
}

#[inline]
pub fn read_convention(cursor: &mut Cursor) -> Result<Convention> {
    let word = cursor.peek_word();
    let convention = match word {
        _ if !word.ends_with(b"cc") && !word.starts_with(b"cc") => return Ok(Convention::C),
        b"ccc" | b"x86_64_sysvcc" => Convention::C,
        b"fastcc" => Convention::Fast,
        b"x86_stdcallcc" => Convention::Stdcall,
        b"x86_fastcallcc" => Convention::Fastcall,
        b"x86_thiscallcc" => Convention::Thiscall,
        _ => return cursor.unsupported(cursor.at, "calling convention"),
    };
    cursor.take(word);
    Ok(convention)
}
