//! The table of module flags. One that it lacks is refused.

use super::fault::{Result, fail};
use super::metadata::{Kind, Metadata};
use chordal_ir::symbol::Protections;
use chordal_ir::{Attributes, InstructionSet, Module, Target};

/// A flag's value, as far as the table tells values apart.
#[derive(Clone, Copy, PartialEq)]
enum Setting<'t> {
    Number(i64),
    Text(&'t [u8]),
    Other,
}

/// LLVM's numbers for code models.
const TINY: i64 = 0;
const SMALL: i64 = 1;
const MEDIUM: i64 = 3;

/// What the flags of a module have said so far.
#[derive(Default)]
pub struct Flags {
    position_independent: bool,
    executable: bool,
    no_plt: bool,
    protections: Protections,
    /// What every function gets, unless it declines.
    pub attributes: Attributes,
}

impl Flags {
    pub fn read(metadata: &Metadata, module: &mut Module) -> Result<Flags> {
        let mut flags = Flags::default();
        for node in metadata.module_flags.iter().map(|&id| metadata.node(id)) {
            let (Kind::List, &[_, key, value, ..]) = (node.kind, node.items) else {
                return fail(node.at(), "expected a module flag");
            };
            let at = key.node().map_or(node.at(), |key| metadata.place_of(key));
            let Some(name) = metadata.text(key) else { return fail(at, "expected the name of a module flag") };
            let setting = match (metadata.text(value), metadata.integer_of(value)) {
                (Some(text), _) => Setting::Text(text),
                (_, Some(number)) => number.try_into().map_or(Setting::Other, Setting::Number),
                _ => Setting::Other,
            };
            if !flags.accept(module.target, name, setting) {
                let value = match setting {
                    Setting::Number(number) => format!(" with the value {number}"),
                    Setting::Text(text) => format!(" with the value `{}`", text.escape_ascii()),
                    Setting::Other => String::new(),
                };
                return fail(at, format!("the module flag `\"{}\"` is not supported{value}", name.escape_ascii()));
            }
        }
        module.shared_library = flags.position_independent && !flags.executable;
        module.no_plt = flags.no_plt;
        module.globals.protections = flags.protections;
        Ok(flags)
    }

    /// Takes in a flag that puts a note in the object, and that asks something of every function if it is 1. Newer
    /// releases give it as 2, and leave the rest to each function's attributes.
    fn protect(&mut self, protection: Protections, attributes: Attributes, setting: Setting) {
        if setting != Setting::Number(0) {
            self.protections |= protection;
        }
        if setting == Setting::Number(1) {
            self.attributes |= attributes;
        }
    }

    /// Takes in one flag, and says whether it is honoured or harmless.
    fn accept(&mut self, target: Target, name: &[u8], setting: Setting) -> bool {
        use Setting::{Number, Text};
        let is_on = !matches!(setting, Number(0) | Text(b""));
        match name {
            // Honoured.
            b"PIC Level" => self.position_independent = is_on,
            b"PIE Level" => self.executable = is_on,
            b"RtLibUseGOT" => self.no_plt = is_on,
            b"cf-protection-branch" if target.isa.is_x86() => {
                self.protect(Protections::BRANCH_TARGETS, Attributes::MARK_BRANCH_TARGETS, Number(is_on.into()));
            }
            b"cf-protection-return" if target.isa.is_x86() => {
                self.protect(Protections::SHADOW_STACK, Attributes::empty(), setting);
            }
            b"branch-target-enforcement" => {
                self.protect(Protections::BRANCH_TARGETS, Attributes::MARK_BRANCH_TARGETS, setting);
            }
            b"sign-return-address" => {
                self.protect(Protections::SIGNED_RETURNS, Attributes::SIGN_RETURN_ADDRESS, setting)
            }
            b"sign-return-address-all" => self.protect(Protections::empty(), Attributes::SIGN_IN_LEAF, setting),
            b"guarded-control-stack" => self.protect(Protections::SHADOW_STACK, Attributes::empty(), setting),
            // The program's own `memcpy` would take its arguments in registers, and a C library's on the stack.
            b"NumRegisterParameters" => self.attributes.set(Attributes::NO_LIBRARY, is_on),
            // Honoured if they ask for what holds anyway. RISC-V's medium model is the one relative to the program counter.
            b"Code Model" => {
                return matches!(setting, Number(TINY | SMALL))
                    || (setting == Number(MEDIUM) && target.isa == InstructionSet::Riscv64);
            }
            b"target-abi" => return matches!(setting, Text(abi) if is_usual_abi(target, abi)),
            b"override-stack-alignment" => return matches!(setting, Number(0 | 16)),
            // Harmless: what each function or symbol says for itself too, and what allows or tunes something.
            b"direct-access-external-data"
            | b"frame-pointer"
            | b"probe-stack"
            | b"uwtable"
            | b"riscv-isa"
            | b"SkipRaxSetup"
            | b"SmallDataLimit"
            | b"MaxTLSAlign"
            | b"Large Data Threshold" => {}
            b"CodeView" if target.abi.is_windows() => return !is_on,
            // Harmless: the form of debug information, which is always DWARF 5.
            b"Debug Info Version" | b"Dwarf Version" | b"DWARF64" | b"CodeView" | b"debug-info-assignment-tracking" => {
            }
            // Harmless: notes for a link of LLVM modules, and for passes that only optimise.
            b"wchar_size"
            | b"min_enum_size"
            | b"short_enum"
            | b"short_wchar"
            | b"EnableSplitLTOUnit"
            | b"ThinLTO"
            | b"UnifiedLTO"
            | b"ProfileSummary"
            | b"CSProfileSummary"
            | b"StrictVTablePointers"
            | b"StrictVTablePointersRequirement"
            | b"EnableValueProfiling"
            | b"openmp"
            | b"CG Profile"
            | b"CFI Canonical Jump Tables"
            | b"SDK Version"
            | b"Virtual Function Elim" => {}
            _ if name.starts_with(b"julia.") => {}
            // Refused unless they are off: hardening, other conventions, and the interposition that the optimiser ignores.
            b"aarch64-elf-pauthabi-platform"
            | b"aarch64-elf-pauthabi-version"
            | b"branch-protection-pauth-lr"
            | b"cf-protection-branch"
            | b"cf-protection-return"
            | b"cfguard"
            | b"ehcontguard"
            | b"function_return_thunk_extern"
            | b"indirect_branch_cs_prefix"
            | b"kcfi"
            | b"ptrauth-elf-got"
            | b"ptrauth-sign-personality"
            | b"sign-return-address-with-bkey"
            | b"stack-protector-guard"
            | b"stack-protector-guard-reg"
            | b"stack-protector-guard-symbol"
            | b"SemanticInterposition"
            | b"Cross-DSO CFI" => return !is_on,
            _ => return false,
        }
        true
    }
}

/// Whether `name` is that of the one ABI that Chordal has for the target.
pub fn is_usual_abi(target: Target, name: &[u8]) -> bool {
    name.is_empty() || name == target.abi.facts().option.as_bytes()
}
