//! Legalisation: an IR-to-IR rewrite that leaves only what a target's selector handles.
//!
//! ```text
//! ; on i686
//! %sum: i64 = add %a, %b       =>    %low, %high = pair_add %a0, %a1, %b0, %b1
//! %tenth: i32 = udiv %x, 10          %product = umul_high %x, 0xcccccccd
//!                                    %tenth = lshr %product, 3
//! ```
//!
//! Afterwards every value has a type that lives in a register, and every node is one that the target accepts. Helpers
//! are real calls. There is no `Switch`, no `Resume` and no aggregate in a signature. There is at most one
//! `IndirectJump`, and each successor of that, or of an `Invoke`, has no phis and no other predecessor.
//!
//! `rules` says what may stay, and `emit` takes any node and picks its expansion. `patch` puts expansions into the
//! function as it is, and where that will not do, `rebuild` makes a new one.
//! `compound`, `constant` and `control` are what expansions are built from, and the other files each hold one family.

mod assembly;
mod atomic;
mod bitcast;
mod block_copy;
mod call;
mod canary;
mod carrier;
mod compatible;
mod compound;
mod constant;
mod control;
mod convert;
mod divide;
mod emit;
mod float;
mod half;
mod indirect;
mod integer;
mod legality;
mod memory;
mod patch;
mod promote;
mod rebuild;
mod rules;
mod runtime;
mod switch;
mod tail_call;
mod variadic;
mod vector;
mod wide;

pub use compatible::travel_alike;
pub use legality::{Facts, Legality};
pub use runtime::Runtime;
pub use variadic::va_arg_aggregate;

use crate::Unsupported;
use call::Plan;
use chordal_base::Cfg;
use chordal_ir::{Attributes, Builder, Function, Op, Type, Value};
use emit::Emitter;
use rebuild::Rebuild;
use rules::Rules;

/// Legalises functions, reusing its storage from one to the next.
#[derive(Default)]
pub struct Legalizer {
    /// The code keeps its variables in memory.
    pub is_unoptimized: bool,
    cfg: Cfg,
    refused: Vec<Value>,
    patcher: patch::Patcher,
    care: rebuild::Care,
    tables: rebuild::Tables,
    storage: emit::Storage,
}

impl Legalizer {
    /// Rewrites a verified function, once. Nodes that are not legal may remain in it, but are dead.
    pub fn legalize(
        &mut self,
        legality: &dyn Legality,
        runtime: &Runtime,
        function: &mut Function,
    ) -> Result<(), Unsupported> {
        function.drop_assumptions();
        function.sort_many_blocks(&mut self.cfg);
        let (facts, is_unoptimized) = (*legality.facts(), self.is_unoptimized);
        let is_general_only = function.attributes.contains(Attributes::GENERAL_REGISTERS_ONLY);
        if is_general_only && function.passes(|param| param.ty.is_vector()) {
            return Err(Unsupported("it may use only general registers, but it passes a vector".into()));
        }
        let rules = Rules {
            legality,
            facts,
            target: runtime.target,
            conventions: crate::conventions(runtime.target.abi),
            word: function.word,
            vector_bits: if is_general_only { 0 } else { legality.vector_bits(function.features) },
            is_unoptimized,
        };
        if runtime.target.isa.is_x86() && rules.vector_bits < carrier::AVX_BITS && function.passes_avx_registers() {
            let cause = "passing a vector in an AVX register needs the extension `avx`, which the function may not use";
            return Err(Unsupported(cause.into()));
        }
        let is_local = !function.attributes.contains(Attributes::PROTECT_STACK)
            && rules.accepts_signature(&function.signature)
            && self.find_refused(&rules, function);
        if is_local && self.refused.is_empty() {
            return Ok(());
        }
        function.compute_cfg(&mut self.cfg);
        if is_local && self.patcher.patch(function, &self.refused, &self.cfg, (rules, runtime, &mut self.storage)) {
            return Ok(());
        }
        if !rules.in_register(Type::F80) && function.nodes.values().iter().any(|node| node.ty.element() == Type::F80) {
            return Err(Unsupported(format!("the type f80 does not exist on {}", runtime.target)));
        }
        check_intrinsics(&rules, function)?;
        assembly::check_vectors(&rules, function)?;
        let plan = Plan::new(&rules, &function.signature);
        for careful in [false, true] {
            if careful {
                self.care.dominators.compute(&self.cfg);
                self.care.liveness.compute(function, &self.cfg);
            }
            let builder = Builder::new(Function { signature: plan.lowered.clone(), ..function.without_graph() });
            let emitter = Emitter::new(builder, rules, runtime, &mut self.storage);
            let rebuild = Rebuild::new(function, &plan, careful.then_some(&self.care), &mut self.tables, emitter);
            if let Ok(legal) = rebuild.run(&self.cfg) {
                *function = legal;
                break;
            }
        }
        Ok(())
    }

    /// Lists the nodes that may not stay. It stops and returns false at one that a patch cannot replace.
    fn find_refused(&mut self, rules: &Rules, function: &Function) -> bool {
        self.refused.clear();
        for value in function.nodes.keys() {
            debug_assert!(!rules.is_commonplace(function, value) || rules.accepts(function, value));
            if !rules.is_commonplace(function, value) && !rules.accepts(function, value) {
                if !patch::is_local(rules, function, value) {
                    return false;
                }
                self.refused.push(value);
            }
        }
        true
    }
}

/// An intrinsic has no expansion, so the function must have all that it needs.
fn check_intrinsics(rules: &Rules, function: &Function) -> Result<(), Unsupported> {
    let is_intrinsic = |&value: &Value| matches!(function[value].op, Op::Intrinsic | Op::EffectIntrinsic);
    for value in function.nodes.keys().filter(is_intrinsic) {
        let intrinsic = function[value].intrinsic();
        let lacking = function.needs_of_intrinsic(value) - function.features;
        let mut types =
            function.operands(value).iter().copied().chain(function.results(value)).map(|it| function.ty(it));
        let cause = if !intrinsic.belongs_to(rules.target.isa) {
            format!("does not exist on {}", rules.target)
        } else if let Some((name, _)) = lacking.iter_names().next() {
            format!("needs the extension `{}`, which the function may not use", name.to_lowercase())
        } else if let Some(ty) = types.find(|&ty| !rules.in_register(ty)) {
            format!("needs a register for {ty}, which {} does not have here", rules.target)
        } else {
            continue;
        };
        return Err(Unsupported(format!("the intrinsic `{intrinsic}` {cause}")));
    }
    Ok(())
}
