//! The switches of a state register. Here an `op` requires the mode one below its immediate, if that is not zero.

use crate::parse;
use chordal_mach::{Block, Function, Inst, Machine, Mode, Opcode, StateRegister, place_switches};
use chordal_testkit::machines::{self, CALL, OP, RETURN, random};
use fastrand::Rng;

const SWITCH: Opcode = Opcode::KEEP;
/// Tells a switch from other instructions of its opcode.
const MARK: u32 = 77;

struct ByImmediate;

impl StateRegister for ByImmediate {
    fn required(&self, inst: &Inst) -> Option<Mode> {
        (inst.opcode == OP && inst.imm > 0).then(|| Mode(inst.imm as u8 - 1))
    }

    fn switch(&self, from: Mode, to: Mode) -> Inst {
        Inst::new(SWITCH).aux(MARK).imm(i64::from(from.0) << 8 | i64::from(to.0))
    }
}

fn is_switch(inst: &Inst) -> bool {
    (inst.opcode, inst.aux) == (SWITCH, MARK)
}

/// Places the switches, follows the mode along every edge, and gives the number of switches in each block.
fn place(machine: &Machine, mut function: Function) -> Vec<usize> {
    place_switches(machine, &mut function, &ByImmediate);
    let mut seen = vec![None; function.blocks.len()];
    let mut pending = vec![(Block::ENTRY, Mode::DEFAULT)];
    while let Some((block, mut mode)) = pending.pop() {
        if let Some(earlier) = seen[block.index()].replace(mode) {
            assert_eq!(earlier, mode, "two edges bring {block} different modes");
            continue;
        }
        for inst in function.insts_of(block) {
            if is_switch(inst) {
                assert_eq!(inst.imm >> 8, mode.0.into());
                mode = Mode(inst.imm as u8);
            }
            let required =
                if [CALL, RETURN].contains(&inst.opcode) { Some(Mode::DEFAULT) } else { ByImmediate.required(inst) };
            assert!(required.is_none_or(|required| required == mode), "{inst:?} runs in {mode:?}");
        }
        pending.extend(function.edges_of(block).iter().map(|edge| (edge.to, mode)));
    }
    function.blocks.keys().map(|block| function.insts_of(block).iter().filter(|inst| is_switch(inst)).count()).collect()
}

fn switches_around(body: &str) -> Vec<usize> {
    let machine = machines::machine(4, 0);
    let text = format!("b0:\n arrive\n jump -> b1\n b1:\n {body}\n branch -> b1 0.9, b2 0.1\n b2:\n return");
    place(&machine, parse::function(&machine, &text))
}

#[test]
fn a_loop_that_wants_one_mode_switches_outside() {
    assert_eq!(switches_around("op imm 2\n op\n op imm 2"), [1, 0, 1]);
}

#[test]
fn neighbours_share_a_switch_and_a_call_gets_the_default() {
    assert_eq!(switches_around("op imm 2\n op imm 2\n call"), [0, 2, 0]);
}

#[test]
fn random_functions_run_each_instruction_in_its_mode() {
    let (machine, mut switches) = (machines::machine(8, 2), 0);
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let mut function = random::function(&machine, &mut rng, 12);
        for inst in function.insts.iter_mut().filter(|inst| inst.opcode == OP) {
            inst.imm = [0, 0, 2, 2, 2, 3, 1][rng.usize(..2 + seed as usize % 6)];
        }
        switches += place(&machine, function).iter().sum::<usize>();
    }
    assert!(switches > 0);
}
