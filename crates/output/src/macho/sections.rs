//! The sections of Mach-O. Their names here are the assembler's specifiers: `segment,section[,type[,attributes]]`.

use crate::section::Class;
use object::macho::{self, SectionFlags, SectionType};

const TEXT: &str = "__TEXT,__text,regular,pure_instructions";
const STRINGS: &str = "__TEXT,__cstring,cstring_literals";
const LITERALS: [&str; 3] =
    ["__TEXT,__literal4,4byte_literals", "__TEXT,__literal8,8byte_literals", "__TEXT,__literal16,16byte_literals"];
const ZEROS: &str = "__DATA,__bss,zerofill";
const CONSTRUCTORS: &str = "__DATA,__mod_init_func,mod_init_funcs";
const DESTRUCTORS: &str = "__DATA,__mod_term_func,mod_term_funcs";
pub(crate) const THREAD_DESCRIPTORS: &str = "__DATA,__thread_vars,thread_local_variables";

/// The sections that have their type also where a specifier leaves it out.
const TYPED: [&str; 8] = [TEXT, STRINGS, LITERALS[0], LITERALS[1], LITERALS[2], ZEROS, CONSTRUCTORS, DESTRUCTORS];

/// The most bytes in the name of a segment or a section.
const NAME_BYTES: usize = 16;

const TYPES: [(&str, SectionType); 14] = [
    ("regular", macho::S_REGULAR),
    ("zerofill", macho::S_ZEROFILL),
    ("cstring_literals", macho::S_CSTRING_LITERALS),
    ("4byte_literals", macho::S_4BYTE_LITERALS),
    ("8byte_literals", macho::S_8BYTE_LITERALS),
    ("16byte_literals", macho::S_16BYTE_LITERALS),
    ("literal_pointers", macho::S_LITERAL_POINTERS),
    ("mod_init_funcs", macho::S_MOD_INIT_FUNC_POINTERS),
    ("mod_term_funcs", macho::S_MOD_TERM_FUNC_POINTERS),
    ("coalesced", macho::S_COALESCED),
    ("interposing", macho::S_INTERPOSING),
    ("thread_local_regular", macho::S_THREAD_LOCAL_REGULAR),
    ("thread_local_zerofill", macho::S_THREAD_LOCAL_ZEROFILL),
    ("thread_local_variables", macho::S_THREAD_LOCAL_VARIABLES),
];

const ATTRIBUTES: [(&str, SectionFlags); 6] = [
    ("pure_instructions", macho::S_ATTR_PURE_INSTRUCTIONS),
    ("no_toc", macho::S_ATTR_NO_TOC),
    ("strip_static_syms", macho::S_ATTR_STRIP_STATIC_SYMS),
    ("no_dead_strip", macho::S_ATTR_NO_DEAD_STRIP),
    ("live_support", macho::S_ATTR_LIVE_SUPPORT),
    ("debug", macho::S_ATTR_DEBUG),
];

pub(super) fn name(class: Class) -> String {
    let name = match class {
        Class::Text => TEXT,
        Class::Strings(1) => STRINGS,
        Class::Constants(4) => LITERALS[0],
        Class::Constants(8) => LITERALS[1],
        Class::Constants(16) => LITERALS[2],
        Class::ReadOnly | Class::Strings(_) | Class::Constants(_) => "__TEXT,__const",
        Class::Relocated => "__DATA,__const",
        Class::Data => "__DATA,__data",
        Class::Zero => ZEROS,
        Class::ThreadData => "__DATA,__thread_data,thread_local_regular",
        Class::ThreadZero => "__DATA,__thread_bss,thread_local_zerofill",
        Class::ExceptionTable => "__TEXT,__gcc_except_tab",
        Class::Unwind => "__TEXT,__eh_frame,coalesced,no_toc+strip_static_syms+live_support",
        Class::Constructors => CONSTRUCTORS,
        Class::Destructors => DESTRUCTORS,
        Class::Debug(id) => return format!("__DWARF,__{:.14},regular,debug", &id.name()[1..]),
        Class::StackMaps | Class::EarlyConstructors | Class::Note => unreachable!("Mach-O has no {class:?}"),
    };
    name.into()
}

/// The parts of a section's name.
pub(crate) struct Specifier<'a> {
    pub segment: &'a str,
    pub section: &'a str,
    pub kind: SectionType,
    pub attributes: SectionFlags,
}

impl<'a> Specifier<'a> {
    /// An error is the end of a sentence about the name.
    pub fn parse(name: &'a [u8]) -> Result<Specifier<'a>, String> {
        let is_name = |part: &str| {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte);
            (1..=NAME_BYTES).contains(&part.len()) && part.bytes().all(is_plain)
        };
        let mut parts: Vec<&str> =
            str::from_utf8(name).unwrap_or("").split(',').map(|it| it.trim_matches(' ')).collect();
        if !(2..=4).contains(&parts.len()) || !is_name(parts[0]) || !is_name(parts[1]) {
            return Err(format!(
                "but Mach-O needs `SEGMENT,SECTION`, each of up to {NAME_BYTES} letters, digits or `_.$`"
            ));
        }
        if let Some(known) = TYPED.iter().find(|known| known.split(',').take(2).eq(parts.iter().copied())) {
            parts = known.split(',').collect();
        }
        let kind = parts.get(2).map_or(Ok(macho::S_REGULAR), |word| look_up(&TYPES, word, "type"))?;
        let mut attributes = SectionFlags(0);
        for word in parts.get(3).into_iter().flat_map(|words| words.split('+')) {
            attributes |= look_up(&ATTRIBUTES, word.trim_matches(' '), "attribute")?;
        }
        Ok(Specifier { segment: parts[0], section: parts[1], kind, attributes })
    }

    /// For a name that has passed the format's check, or is one of its own.
    pub fn of(name: &'a [u8]) -> Specifier<'a> {
        Specifier::parse(name).expect("the names of sections have been checked")
    }

    pub(super) fn class(&self) -> Option<Class> {
        match self.kind {
            macho::S_ZEROFILL | macho::S_THREAD_LOCAL_ZEROFILL => Some(Class::Zero),
            macho::S_MOD_INIT_FUNC_POINTERS => Some(Class::Constructors),
            macho::S_MOD_TERM_FUNC_POINTERS => Some(Class::Destructors),
            _ => None,
        }
    }
}

fn look_up<T: Copy>(table: &[(&str, T)], word: &str, what: &str) -> Result<T, String> {
    let row = table.iter().find(|row| row.0 == word);
    row.map(|row| row.1).ok_or_else(|| format!("whose {what} `{word}` is not supported"))
}
