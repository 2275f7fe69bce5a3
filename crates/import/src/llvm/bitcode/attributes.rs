//! Groups of attributes, each for one parameter or for a function or its result, and the lists that join them.

use super::bits::signed;
use super::skim::{Items, block};
use super::stream::{Operands, bytes_of};
use super::types::TypeTable;
use super::{damaged, unknown};
use crate::llvm::attributes::{Captured, FunctionAttributes, MemoryEffects, ParamAttributes};
use crate::llvm::body::Attributed;
use crate::llvm::fault::{Result, unsupported};
use crate::llvm::globals::alignment;
use crate::llvm::types::Types;
use chordal_ir::Target;
use hashbrown::HashMap;

const LIST: u64 = 2;
const GROUP: u64 = 3;

/// What a group is for. The parameters count from one.
const OF_RESULT: u64 = 0;
const OF_FUNCTION: u64 = 0xffff_ffff;

/// The keywords, whose numbers count from one.
#[rustfmt::skip]
const KEYWORDS: [&str; 105] = [
    "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias", "nobuiltin",
    "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind", "noredzone", "noreturn", "nounwind",
    "optsize", "readnone",
    "readonly", "returned", "returns_twice", "signext", "alignstack", "ssp", "sspreq", "sspstrong", "sret",
    "sanitize_address",
    "sanitize_thread", "sanitize_memory", "uwtable", "zeroext", "builtin", "cold", "optnone", "inalloca", "nonnull",
    "jumptable",
    "dereferenceable", "dereferenceable_or_null", "convergent", "safestack", "argmemonly", "swiftself", "swifterror",
    "norecurse", "inaccessiblememonly", "inaccessiblemem_or_argmemonly",
    "allocsize", "writeonly", "speculatable", "strictfp", "sanitize_hwaddress", "nocf_check", "optforfuzzing",
    "shadowcallstack", "speculative_load_hardening", "immarg",
    "willreturn", "nofree", "nosync", "sanitize_memtag", "preallocated", "nomerge", "null_pointer_is_valid", "noundef",
    "byref", "mustprogress",
    "nocallback", "hot", "noprofile", "vscale_range", "swiftasync", "nosanitize_coverage", "elementtype",
    "disable_sanitizer_instrumentation", "nosanitize_bounds", "allocalign",
    "allocptr", "allockind", "presplitcoroutine", "fn_ret_thunk_extern", "skipprofile", "memory", "nofpclass",
    "optdebug", "writable", "coro_only_destroy_when_complete",
    "dead_on_unwind", "range", "sanitize_numerical_stability", "initializes", "hybrid_patchable", "sanitize_realtime",
    "sanitize_realtime_blocking", "coro_elide_safe", "noext", "nodivergencesource",
    "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token", "nocreateundeforpoison",
];

enum Attribute {
    /// With its number or its type, or else with zero.
    Keyword(&'static str, u64),
    /// The two numbers of a `range` of at most 64 bits.
    Range([u64; 2]),
    String(Vec<u8>, Vec<u8>),
}

#[derive(Clone, Copy)]
enum Group {
    /// Indexes [`Lists::functions`].
    Function(usize),
    Result(ParamAttributes),
    Param(Attributed),
}

/// The attributes of a function, a call or a variable.
#[derive(Default)]
pub struct List {
    function: usize,
    pub result: ParamAttributes,
    /// By ascending index.
    pub params: Vec<Attributed>,
}

pub struct Lists {
    /// The first of these two is empty.
    lists: Vec<Result<List>>,
    pub functions: Vec<FunctionAttributes>,
}

impl Lists {
    pub fn read(items: &Items, types: &TypeTable, layouts: &Types, target: Target) -> Result<Lists> {
        let mut this = Lists { lists: vec![Ok(List::default())], functions: vec![FunctionAttributes::default()] };
        let mut groups = HashMap::new();
        items.each_record(block::ATTRIBUTE_GROUPS, |code, mut operands| {
            let (GROUP, [id, subject]) = (code, operands.take()?) else { return unknown("attribute record", code) };
            let group = match subject {
                OF_FUNCTION => function_group(operands, target).map(|attributes| {
                    this.functions.push(attributes);
                    Group::Function(this.functions.len() - 1)
                }),
                OF_RESULT => param_group(operands, types, layouts).map(Group::Result),
                _ => param_group(operands, types, layouts).map(|attributes| {
                    Group::Param(Attributed {
                        index: usize::try_from(subject - 1).unwrap_or(usize::MAX),
                        attributes,
                        at: 0,
                    })
                }),
            };
            groups.insert(id, group);
            Ok(())
        })?;
        items.each_record(block::ATTRIBUTE_LISTS, |code, operands| {
            if code != LIST {
                return unknown("attribute record", code);
            }
            this.lists.push(join(operands.0, &groups));
            Ok(())
        })?;
        Ok(this)
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> Result<(&List, &FunctionAttributes)> {
        match usize::try_from(id).ok().and_then(|id| self.lists.get(id)) {
            Some(Ok(list)) => Ok((list, &self.functions[list.function])),
            Some(Err(fault)) => Err(fault.clone()),
            None => damaged("a list of attributes is not defined"),
        }
    }
}

fn join(ids: &[u64], groups: &HashMap<u64, Result<Group>>) -> Result<List> {
    let mut list = List::default();
    for id in ids {
        let Some(group) = groups.get(id) else { return damaged("a group of attributes is not defined") };
        match group.clone()? {
            Group::Function(index) => list.function = index,
            Group::Result(attributes) => list.result = attributes,
            Group::Param(param) if list.params.last().is_some_and(|last| last.index >= param.index) => {
                return damaged("the attributes of parameters are out of order");
            }
            Group::Param(param) => list.params.push(param),
        }
    }
    Ok(list)
}

fn function_group(mut operands: Operands, target: Target) -> Result<FunctionAttributes> {
    let mut attributes = FunctionAttributes::default();
    while !operands.is_empty() {
        match attribute(&mut operands)? {
            Attribute::String(key, value) => attributes.add_string(&key, &value, target, [0, 0])?,
            Attribute::Keyword("memory", accesses) => attributes.add_memory(memory_effects(accesses)),
            Attribute::Keyword("alignstack", bytes) => attributes.add_stack_alignment(alignment(bytes, 0)?, 0),
            Attribute::Keyword("allocsize", both) => attributes
                .add_allocation_size(both >> 32, Some(both as u32).filter(|&it| it != u32::MAX).map(u64::from)),
            Attribute::Keyword("allockind", kinds) => attributes.add_allocation_kind(kinds & 1 != 0, kinds & 4 != 0),
            Attribute::Range(_) => return unsupported(0, "attribute", "range"),
            Attribute::Keyword(word, _) if attributes.add_keyword(word.as_bytes(), 0) => {}
            Attribute::Keyword(word, _) => return unsupported(0, "attribute", word),
        }
    }
    Ok(attributes)
}

/// Two bits for each kind of memory, of which that of the arguments is the first. The top byte is a version.
fn memory_effects(accesses: u64) -> MemoryEffects {
    let mut effects = MemoryEffects::none();
    for kind in 0..28 {
        effects.allow(accesses >> (2 * kind) & 1 != 0, accesses >> (2 * kind) & 2 != 0, kind == 0);
    }
    effects
}

fn param_group(mut operands: Operands, types: &TypeTable, layouts: &Types) -> Result<ParamAttributes> {
    let mut attributes = ParamAttributes::default();
    while !operands.is_empty() {
        let (word, value) = match attribute(&mut operands)? {
            Attribute::Keyword(word, value) => (word, value),
            Attribute::Range(range) => {
                attributes.range = Some(range);
                continue;
            }
            Attribute::String(..) => continue,
        };
        match word {
            "align" => attributes.align = Some(alignment(value, 0)?),
            "alignstack" => attributes.stack_align = Some(alignment(value, 0)?),
            // Assembly may be given the address of a function, of whose type only the absence of a size matters.
            "elementtype" if types.function(value).is_ok() => {}
            "byval" | "sret" | "elementtype" => attributes.add_role(word.as_bytes(), types.get(value)?, layouts, 0)?,
            "dereferenceable" | "dereferenceable_or_null" => attributes.add_readable_bytes(word.as_bytes(), value),
            "captures" => attributes.add_captures(captured(value)),
            "range" => {}
            _ => {
                if !attributes.add_keyword(word.as_bytes(), 0)? {
                    return unsupported(0, "attribute", word);
                }
            }
        }
    }
    Ok(attributes)
}

/// Four bits for the result and four for all else, of which the lower two are about the address.
fn captured(bits: u64) -> Captured {
    match bits >> 4 | bits & 15 {
        0 => Captured::Nothing,
        1..4 => Captured::Address,
        4..8 => Captured::ToRead,
        _ => Captured::All,
    }
}

fn attribute(operands: &mut Operands) -> Result<Attribute> {
    const BARE: u64 = 0;
    const WITH_NUMBER: u64 = 1;
    const STRING: u64 = 3;
    const STRING_WITH_VALUE: u64 = 4;
    const WITH_TYPE: u64 = 6;
    const WITH_RANGE: u64 = 7;
    const WITH_RANGES: u64 = 8;
    let form = operands.next()?;
    if let STRING | STRING_WITH_VALUE = form {
        let key = string(operands)?;
        return Ok(Attribute::String(key, if form == STRING { Vec::new() } else { string(operands)? }));
    }
    let number = operands.next()?;
    let Some(word) = usize::try_from(number.wrapping_sub(1)).ok().and_then(|index| KEYWORDS.get(index)) else {
        return unknown("attribute", number);
    };
    let mut value = 0;
    match form {
        BARE => {}
        WITH_NUMBER | WITH_TYPE => value = operands.next()?,
        WITH_RANGE | WITH_RANGES => {
            let (count, bits) = (if form == WITH_RANGE { 1 } else { operands.next()? }, operands.next()?);
            if *word == "range" && form == WITH_RANGE && bits <= 64 {
                return Ok(Attribute::Range(operands.take()?.map(|number| signed(number) as u64)));
            }
            (0..count).try_for_each(|_| operands.skip_range(bits))?;
        }
        _ => return unknown("form of attribute", form),
    }
    Ok(Attribute::Keyword(word, value))
}

/// Takes characters up to a zero.
fn string(operands: &mut Operands) -> Result<Vec<u8>> {
    let length = operands.0.iter().take_while(|&&character| character != 0).count();
    operands.take_some(length as u64 + 1).map(|characters| bytes_of(&characters[..length]))
}
