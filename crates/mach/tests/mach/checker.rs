//! The checker rejects allocations that are broken on purpose.

use crate::allocation::{allocate, case};
use crate::parse;
use chordal_mach::{Checker, Constraint, Function, Opcode, Reg, text};
use chordal_testkit::machines;
use fastrand::Rng;

const BEFORE: &str = "
    b0:
        v0{=r0}, v1{=r1}, v9:f16{=f0} = arrive
        v2 = constant imm 7 recomputable
        jump -> b1(v0, v1)
    b1(v3, v4):
        !v5 = op v3
        v6{tied 1} = sub v5, v2
        v7{=r0} = call v6{=r0} clobbers {r0, r1}
        op v7{r0, r1}, v9
        branch -> b1(v4, v3) 0.5, b2 0.5
    b2:
        return v4";

const AFTER: &str = "
    slot0 size 8 align 8
    slot1 size 16 align 16
    b0:
        v0{=r0}@r0, v1{=r1}@r1, v9:f16{=f0}@f0 = arrive
        spill v9@f0 imm 16 at slot1
        v0@r2 = copy v0@r0 imm 8
        spill v1@r1 imm 8 at slot0
        jump -> b1
    b1:
        !v5@r0 = op v3@r2
        v2@r1 = constant imm 7 recomputable
        v6{tied 1}@r0 = sub v5@r0, v2@r1
        v7{=r0}@r0 = call v6{=r0}@r0 clobbers {r0, r1}
        v9:f16@f0 = reload imm 16 at slot1
        op v7{r0, r1}@r0, v9@f0
        branch -> b3 0.5, b2 0.5
    b2:
        v4@r1 = reload imm 8 at slot0
        return v4@r1
    b3:
        v4@r0 = reload imm 8 at slot0
        spill v3@r2 imm 8 at slot0
        v4@r2 = copy v4@r0 imm 8
        jump -> b1";

const WITH_MAPS: &str = "
    slot0 size 8 align 8
    slot1 size 8 align 8
    map0 roots slot0
    map1 roots slot0, slot1
    map2
    b0:
        v0{=r0} = arrive
        store v0 at slot0
        jump -> b1
    b1:
        call clobbers {r0} map0
        v1 = load at slot0
        branch -> b2 0.5, b3 0.5
    b2:
        store v1 at slot1
        call clobbers {r1} map1
        v2 = load at slot1
        op v2
        jump -> b1
    b3:
        call map2
        return";

#[test]
fn each_kind_of_wrong_stack_map_is_named() {
    let machine = machines::machine(3, 1);
    let check = |text: &str| {
        let before = parse::function(&machine, text);
        Checker::default().check(&machine, &before, &allocate_unchecked(&machine, &before))
    };
    assert_eq!(check(WITH_MAPS), Ok(()));
    for (right, wrong, complaint) in [
        ("store v0 at slot0", "", "the stack map names slot0, which is not set"),
        ("{r0} map0", "{r0} map1", "the stack map names slot1, which is not set"),
        ("{r0} map0", "{r0} map2", "slot0 is loaded, but is not set, or is missing from a stack map"),
        ("map1 roots slot0, slot1", "map1 roots slot1", "the stack map names slot0, which is not set, or is missing"),
        ("map0 roots slot0", "map0 roots slot0, slot0", "names a slot twice"),
        ("v2 = load at slot1", "v2 = op at slot1", "the address of slot1 is taken"),
        ("op v2", "op v2 map0", "a safepoint is no call"),
    ] {
        let problem = check(&WITH_MAPS.replacen(right, wrong, 1)).expect_err(wrong).problem;
        assert!(problem.contains(complaint), "{wrong}: {problem}");
    }
}

fn allocate_unchecked(machine: &machines::Model, before: &Function) -> Function {
    let mut after = before.clone();
    chordal_mach::Allocator::default().allocate(machine, &mut after, chordal_mach::Effort::Full).unwrap();
    after
}

#[test]
fn each_kind_of_fault_is_named() {
    let machine = machines::machine(3, 1);
    let before = parse::function(&machine, BEFORE);
    let check = |text: &str| Checker::default().check(&machine, &before, &parse::function(&machine, text));
    assert_eq!(check(AFTER), Ok(()));
    for (right, wrong, complaint) in [
        ("spill v3@r2 imm 8 at slot0", "", "v4 is not"),
        ("v4@r2 = copy v4@r0 imm 8", "", "v3 is not"),
        ("v4@r2 = copy v4@r0 imm 8", "v4@r2 = copy v4@r0 imm 4", "v3 is not"),
        ("v9:f16@f0 = reload imm 16 at slot1", "", "v9 is not"),
        ("spill v1@r1 imm 8 at slot0", "spill v1@r1 imm 8 at slot1", "v9 is not"),
        ("imm 16 at slot1", "imm 16 at slot0", "does not fit"),
        ("!v5@r0 = op", "!v5@r2 = op", "before an input"),
        ("v6{tied 1}@r0", "v6{tied 1}@r1", "breaks its constraint"),
        ("call v6{=r0}@r0", "call v6{=r0}@r1", "breaks its constraint"),
        ("op v7{r0, r1}@r0", "v7@r2 = copy v7@r0 imm 8\nop v7{r0, r1}@r2", "breaks its constraint"),
        (
            "v4@r1 = reload imm 8 at slot0\n        return v4@r1",
            "v4@r2 = reload imm 8 at slot0\nreturn v4@r2",
            "epilogue",
        ),
        ("imm 7", "imm 8", "expected `constant`"),
        ("sub v5@r0, v2@r1", "sub v2@r0, v5@r1", "expected `sub`"),
        ("!v5@r0 = op v3@r2", "", "expected `op`"),
        ("return v4@r1", "return v4@r1\nv4@r0 = copy v4@r1 imm 8", "follows the terminator"),
        ("b0:", "b0:\nv0@r2 = copy v0@r0 imm 8", "before `arrive`"),
        ("v0@r2 = copy", "v0@sp = copy", "not allocatable"),
        ("b3 0.5, b2 0.5", "b2 0.5, b3 0.5", "leads elsewhere"),
    ] {
        assert!(AFTER.contains(right), "{right}");
        let error = check(&AFTER.replace(right, wrong)).expect_err(wrong);
        assert!(error.problem.contains(complaint), "`{right}` to `{wrong}`: {error}");
    }
}

/// Runs the straight-line function concretely, and returns what each original instruction reads.
fn trace(function: &Function) -> Vec<u64> {
    let mut places = std::collections::HashMap::new();
    let mut reads = Vec::new();
    for inst in function.insts_of(chordal_mach::Block::ENTRY) {
        let operands = function.operands_of(inst);
        let key = |at: usize| format!("{:?}", operands[at].reg);
        let memory = format!("{:?}{}", inst.anchor, inst.disp);
        let get = |places: &std::collections::HashMap<String, u64>, key: &str| places.get(key).copied().unwrap_or(0);
        match inst.opcode {
            Opcode::COPY => drop(places.insert(key(0), get(&places, &key(1)))),
            Opcode::RELOAD => drop(places.insert(key(0), get(&places, &memory))),
            Opcode::SPILL => drop(places.insert(memory, get(&places, &key(0)))),
            Opcode::SWAP => places.extend([(key(0), get(&places, &key(1))), (key(1), get(&places, &key(0)))]),
            _ => {
                let inputs = (0..operands.len()).filter(|&at| operands[at].is_use());
                reads.extend(inputs.map(|at| get(&places, &key(at))).chain([get(&places, &memory)]));
                places.extend(function.set(inst.clobbers).iter().map(|reg| (format!("{reg:?}"), 0)));
                let results = (0..operands.len()).filter(|&at| operands[at].is_def());
                places.extend(results.map(|at| (key(at), 1 + u64::from(operands[at].value.0))));
            }
        }
    }
    reads
}

/// Any register of any operand is changed. If that changes what an instruction reads, the checker must object.
#[test]
fn random_faults_that_matter_are_found() {
    let (mut checker, mut found) = (Checker::default(), 0);
    for seed in 0..3000 {
        let (machine, before) = case(seed);
        // What is undefined may be read from anywhere.
        if before.blocks.len() > 1 || before.insts.iter().any(|inst| inst.opcode == Opcode::UNDEF) {
            continue;
        }
        let (after, mut rng) = (allocate(&machine, &before).0, Rng::with_seed(seed));
        for index in after.insts.iter().flat_map(|inst| inst.operands.range()) {
            let mut broken = after.clone();
            let operand = &mut broken.operands[index];
            if operand.constraint != Constraint::Reserved {
                let order: &[Reg] = machine.classes[machine.class_of(operand.reg) as usize].order;
                operand.reg = order[rng.usize(..order.len())];
            }
            if trace(&broken) != trace(&after) {
                assert!(
                    checker.check(&machine, &before, &broken).is_err(),
                    "seed {seed}:\n{}",
                    text::print(&machine, &broken)
                );
                found += 1;
            }
        }
    }
    assert!(found > 1000, "only {found} faults mattered");
}
