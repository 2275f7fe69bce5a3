//! Small functions whose best allocation is known.

use crate::allocation::allocate;
use crate::parse;
use chordal_base::{Cfg, Dominators, Frequencies, Loops};
use chordal_mach::{Block, Function, Opcode, Reg, Scheduler, Stats};
use chordal_testkit::machines;

/// Allocates on a machine of `count` registers, the last `saved` of them callee-saved.
fn run(count: u8, saved: u8, text: &str) -> (Function, Stats) {
    let machine = machines::machine(count, saved);
    let mut function = parse::function(&machine, text);
    Scheduler::default().schedule(&machine, &mut function);
    allocate(&machine, &function)
}

/// The rounded weights of the stores, of the loads, folded or not, and of the moves between registers.
fn traffic(stats: &Stats) -> [u32; 3] {
    let loads = stats.reloads.weighted + stats.folded_reloads.weighted;
    [stats.spills.weighted, loads, stats.copies.weighted + stats.swaps.weighted].map(|weight| weight.round() as u32)
}

#[test]
fn a_value_that_only_passes_through_a_loop_is_spilled_around_it() {
    let text = "
        b0:
            v0{=r0}, v1{=r1} = arrive
            jump -> b1
        b1 frequency 100:
            v2 = op v1
            v3 = op
            op v2, v3
            branch -> b1 0.99, b2 0.01
        b2:
            return v0{=r0}";
    assert_eq!(traffic(&run(3, 0, text).1), [1, 1, 0]);
}

#[test]
fn a_cold_call_pays_for_what_it_evicts() {
    let text = "
        b0:
            v0{=r0}, v1{=r1} = arrive
            jump -> b1(v0)
        b1(v2) frequency 100:
            v3{tied 1} = add v2, v1
            branch -> b2 0.02, b3 0.98
        b2 frequency 2:
            call clobbers {r0, r1, r2}
            jump -> b3
        b3 frequency 100:
            branch -> b1(v3) 0.99, b4 0.01
        b4:
            return v3{=r0}";
    // The invariant is stored once, and the variable only where the call is.
    assert_eq!(traffic(&run(3, 0, text).1), [1 + 2, 2 + 2, 0]);
}

#[test]
fn a_near_cold_use_loses_to_a_further_hot_one() {
    let text = "
        b0:
            v0{=r0}, v1{=r1} = arrive
            jump -> b1
        b1 frequency 100:
            v2 = op
            v3 = op
            op v2, v3
            branch -> b2 0.01, b3 0.99
        b2:
            op v0
            jump -> b3
        b3 frequency 100:
            op
            op
            op v1
            branch -> b1 0.99, b4 0.01
        b4:
            return";
    assert_eq!(traffic(&run(3, 0, text).1), [1, 1, 0]);
}

#[test]
fn a_value_that_crosses_calls_moves_to_a_saved_register_once() {
    let text = "
        b0:
            v0{=r0} = arrive
            jump -> b1
        b1 frequency 100:
            call clobbers {r0, r1}
            op v0
            branch -> b1 0.99, b2 0.01
        b2:
            return";
    assert_eq!(traffic(&run(3, 1, text).1), [0, 0, 1]);
}

#[test]
fn constants_are_made_where_they_are_wanted() {
    let text = "
        b0:
            v0 = constant imm 1 recomputable
            v1 = constant imm 2 recomputable
            call v0{=r1} clobbers {r0, r1}
            branch -> b1 0.5, b2(v0) 0.5
        b1 frequency 0.5:
            jump -> b2(v1)
        b2(v2):
            return v2{=r0}";
    let stats = run(3, 1, text).1;
    assert_eq!((traffic(&stats), stats.recomputed.count), ([0, 0, 0], 3));
}

#[test]
fn a_stack_parameter_is_its_own_slot_and_folds() {
    let text = "
        b0:
            v0 = reload imm 8 at incoming
            v1{=r0} = call clobbers {r0, r1, r2}
            v2{tied 1} = add v0, v1
            return v2{=r0}";
    let (after, stats) = run(3, 0, text);
    assert_eq!((traffic(&stats), stats.folded_reloads.count, after.slots.len()), ([0, 1, 0], 1, 0));
}

#[test]
fn an_update_sinks_below_the_last_use_of_the_old_value() {
    let text = "
        b0:
            v0{=r0} = arrive
            jump -> b1(v0)
        b1(v1) frequency 100:
            v2{tied 1} = add v1 imm 1
            store v1
            test v2
            branch -> b1(v2) 0.99, b2 0.01
        b2:
            return";
    assert_eq!(traffic(&run(3, 0, text).1), [0, 0, 0]);
    // It stays if the flags that it writes are read, or if it would come between a compare and its user.
    for blocked in
        [text.replace("store v1", "carry\nstore v1"), text.replace("store v1", "").replace("test v2", "test v1")]
    {
        assert_ne!(traffic(&run(3, 0, &blocked).1), [0, 0, 0]);
    }
}

#[test]
fn slots_are_shared_unless_the_function_returns_twice() {
    let round = |value| format!("v{value} = op\ncall clobbers {{r0, r1, r2}}\nop v{value}\n");
    let machine = machines::machine(3, 0);
    let mut function = parse::function(&machine, &format!("b0:\n{}{}return", round(0), round(1)));
    assert_eq!(allocate(&machine, &function).0.slots.len(), 1);
    function.frame.returns_twice = true;
    assert_eq!(allocate(&machine, &function).0.slots.len(), 2);
}

#[test]
fn a_memory_phi_shares_the_slot_of_its_arguments() {
    let text = "
        b0:
            v0{=r0} = arrive
            jump -> b1(v0)
        b1(v1) frequency 100:
            call clobbers {r0, r1, r2}
            branch -> b2 0.05, b3(v1) 0.95
        b2 frequency 5:
            v2{tied 1} = sub v1 imm 1
            jump -> b3(v2)
        b3(v3) frequency 100:
            branch -> b1(v3) 0.99, b4 0.01
        b4:
            return v3{=r0}";
    let (after, stats) = run(3, 0, text);
    assert_eq!((traffic(&stats), stats.spilled_phis.count, after.slots.len()), ([1 + 5, 5 + 1, 0], 2, 1));
}

#[test]
fn a_phi_that_is_read_and_then_evicted_is_not_stored_again() {
    let text = "
        b0:
            v0{=r0} = arrive
            jump -> b1(v0)
        b1(v1) frequency 100:
            op v1
            call clobbers {r0, r1, r2}
            op v1
            branch -> b2 0.05, b3(v1) 0.95
        b2 frequency 5:
            v2{tied 1} = sub v1 imm 1
            jump -> b3(v2)
        b3(v3) frequency 100:
            branch -> b1(v3) 0.99, b4 0.01
        b4:
            return";
    assert_eq!(traffic(&run(3, 0, text).1), [1 + 5, 100, 0]);
}

#[test]
fn the_copy_of_a_likely_edge_goes_before_the_branch() {
    let text = "
        b0:
            v0{=r0} = arrive
            jump -> b1(v0)
        b1(v1) frequency 100:
            v2 = op v1
            op v1
            test v2
            branch -> b1(v2) 0.99, b2 0.01
        b2:
            return";
    let (after, stats) = run(3, 0, text);
    let opcodes: Vec<_> = after.insts_of(Block(1)).iter().map(|inst| inst.opcode).collect();
    assert_eq!(opcodes[2..], [Opcode::COPY, machines::TEST, machines::BRANCH]);
    assert_eq!((stats.copies.count, stats.split_edges.count), (1, 0));
}

#[test]
fn an_early_exit_touches_no_saved_register() {
    let text = "
        b0:
            v0{=r0} = arrive
            test v0
            branch -> b1 0.5, b2 0.5
        b1 frequency 0.5:
            return
        b2 frequency 0.5:
            call clobbers {r0, r1}
            op v0
            return";
    let (after, stats) = run(3, 1, text);
    let mut early = after.insts_of(Block::ENTRY).iter().flat_map(|inst| after.operands_of(inst));
    assert!(early.all(|operand| operand.reg == Reg(0)));
    assert_eq!((stats.copies.count, stats.spills.count), (1, 0));
}

#[test]
fn flow_goes_round_a_cycle_with_two_entries() {
    let successors: [&[u32]; 4] = [&[1, 2], &[2], &[1, 3], &[]];
    let (mut cfg, mut dominators, mut loops) = (Cfg::default(), Dominators::default(), Loops::default());
    cfg.compute(4, |block| successors[block.index()].iter().map(|&to| Block(to)));
    dominators.compute(&cfg);
    loops.compute(&cfg, &dominators);
    let mut frequencies = Frequencies::default();
    frequencies.compute(&cfg, &loops, &[0.5, 0.5, 1.0, 0.75, 0.25]);
    for (block, expected) in [(1, 3.5), (2, 4.0), (3, 1.0)] {
        assert!((frequencies[Block(block)] - expected).abs() < 0.01, "b{block}: {}", frequencies[Block(block)]);
    }
}

#[test]
fn scheduling_shortens_ranges_that_would_be_spilled_and_keeps_what_must_stay_in_order() {
    let text = "
        b0:
            v0{=r0} = arrive
            v1 = load v0
            v2 = load v0
            v3 = load v0
            v4 = load v0
            v5 = load v0
            v6 = pure v1, v2
            v7 = pure v6, v3
            test v7
            v8 = carry v4
            v9 = pure v8, v5
            store v9, v0
            v10 = load v0
            return v10{=r0}";
    let machine = machines::machine(3, 0);
    assert_ne!(traffic(&allocate(&machine, &parse::function(&machine, text)).1), [0, 0, 0]);
    let (function, stats) = run(3, 0, text);
    assert_eq!(traffic(&stats), [0, 0, 0]);
    let names: Vec<_> = function.insts_of(Block::ENTRY).iter().map(|inst| machine.facts(inst.opcode).name).collect();
    assert!(names.windows(2).any(|pair| pair == ["test", "carry"]), "{names:?}");
    assert!(names.ends_with(&["store", "load", "return"]), "{names:?}");
}
