//! What the functions of the C and C++ libraries are known to do, by their names.
//!
//! A name counts only if the module does not define it, and a call only if it has the function's types and neither it nor
//! its caller is `no_builtin`. An allocator may be replaced by one that counts its calls, so nothing is said of the other
//! memory that it touches.

use chordal_base::Table;
use chordal_base::symbol::{SymbolKind, Symbols};
use chordal_ir::{Effects, Function, ParamFacts, Passing, Symbol, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// Only what its row says.
    Other,
    StringLength,
    /// `memcmp`, or `bcmp`.
    CompareBytes,
}

pub(crate) struct Routine {
    names: &'static [&'static str],
    /// Its result and then its parameters: `-` for none, `i` for an `int`, `w` for a word, `p` for a pointer, `r` for one
    /// that is only read and not kept, and `s` for one that is only read but leads to the result.
    shape: &'static str,
    pub effects: Effects,
    pub meaning: Meaning,
}

const READS: Effects =
    Effects::NO_WRITE.union(Effects::ARGUMENT_MEMORY_ONLY).union(Effects::NO_UNWIND).union(Effects::WILL_RETURN);
const ALLOCATES: Effects = Effects::ALLOCATES.union(Effects::NO_UNWIND);
const FREES: Effects = Effects::FREES.union(Effects::NO_UNWIND);

const fn row(names: &'static [&'static str], shape: &'static str, effects: Effects) -> Routine {
    Routine { names, shape, effects, meaning: Meaning::Other }
}

static ROUTINES: [Routine; 14] = [
    Routine { meaning: Meaning::StringLength, ..row(&["strlen"], "wr", READS) },
    Routine { meaning: Meaning::CompareBytes, ..row(&["memcmp", "bcmp"], "irrw", READS) },
    row(&["strnlen"], "wrw", READS),
    row(&["strcmp"], "irr", READS),
    row(&["strncmp"], "irrw", READS),
    row(&["strspn", "strcspn"], "wrr", READS),
    row(&["strchr", "strrchr"], "psi", READS),
    row(&["strstr", "strpbrk"], "psr", READS),
    row(&["memchr", "memrchr"], "psiw", READS),
    row(&["malloc"], "pw", ALLOCATES),
    row(&["calloc", "aligned_alloc"], "pww", ALLOCATES),
    row(&["_Znwm", "_Znam", "_Znwj", "_Znaj"], "pw", Effects::ALLOCATES),
    row(&["free", "_ZdlPv", "_ZdaPv"], "-p", FREES),
    row(&["_ZdlPvm", "_ZdaPvm", "_ZdlPvj", "_ZdaPvj"], "-pw", FREES),
];

impl Routine {
    pub fn argument_facts(&self, index: usize) -> ParamFacts {
        match self.shape.as_bytes()[index + 1] {
            b'r' => ParamFacts::NO_CAPTURE | ParamFacts::READ_ONLY,
            b's' => ParamFacts::READ_ONLY,
            _ => ParamFacts::empty(),
        }
    }

    fn fits(&self, function: &Function, call: Value) -> bool {
        let site = function.call_site(call);
        let ty = |letter: u8| match letter {
            b'-' => Type::VOID,
            b'i' => Type::I32,
            b'w' => function.word,
            _ => Type::PTR,
        };
        let given = std::iter::once(function.ty(call)).chain(site.signature.params.iter().map(|param| param.ty));
        !(site.effects | function.effects).contains(Effects::NO_BUILTIN)
            && given.eq(self.shape.bytes().map(ty))
            && site.signature.params.iter().all(|param| param.passing == Passing::Direct)
    }
}

/// The routines that a module declares.
#[derive(Default)]
pub(crate) struct Library {
    routines: Table<Symbol, Option<&'static Routine>>,
    pub compares_bytes: bool,
}

impl Library {
    pub fn find(symbols: &Symbols) -> Library {
        let mut library = Library { routines: vec![None; symbols.len()].into(), compares_bytes: false };
        for routine in &ROUTINES {
            for symbol in routine.names.iter().filter_map(|name| symbols.find(name.as_bytes())) {
                if !symbols[symbol].defined && symbols[symbol].kind == SymbolKind::Function {
                    library.routines[symbol] = Some(routine);
                    library.compares_bytes |= routine.meaning == Meaning::CompareBytes;
                }
            }
        }
        library
    }

    /// The routine that a call of `callee` runs.
    #[inline]
    pub fn routine(&self, function: &Function, call: Value, callee: Symbol) -> Option<&'static Routine> {
        self.routines.get(callee)?.filter(|routine| routine.fits(function, call))
    }
}
