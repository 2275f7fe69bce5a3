//! Every allocation of a random function passes the checker, and bad functions are errors.

use crate::parse;
use chordal_mach::{AllocError, Allocator, Checker, Effort, Function, Machine, Stats, VReg, text};
use chordal_testkit::machines::{self, random};
use fastrand::Rng;
use std::fmt::Write;

/// A machine of 3 to 16 registers and a function for it. Low seeds give small functions.
pub fn case(seed: u64) -> (machines::Model, Function) {
    let mut rng = Rng::with_seed(seed);
    let count = if rng.bool() { rng.u8(3..=6) } else { rng.u8(3..=16) };
    let machine = machines::machine(count, rng.u8(..count));
    let blocks = rng.usize(1..=3 + (seed as usize / 100).min(20));
    let function = random::function(&machine, &mut rng, blocks);
    (machine, function)
}

/// Allocates a copy of `before`, and checks it.
pub fn allocate(machine: &Machine, before: &Function) -> (Function, Stats) {
    let mut after = before.clone();
    let stats = Allocator::default().allocate(machine, &mut after, Effort::Full).expect("an allocation");
    if let Err(error) = Checker::default().check(machine, before, &after) {
        panic!("{error}\n{}", text::print(machine, &after));
    }
    (after, stats)
}

#[test]
fn random_functions_pass_the_checker() {
    let (mut allocator, mut checker, mut total) = (Allocator::default(), Checker::default(), Stats::default());
    let seeds = std::env::var("CHORDAL_SEEDS").map_or(4000, |count| count.parse().expect("a number of seeds"));
    for seed in 0..seeds {
        let (machine, before) = case(seed);
        let effort = if seed % 4 == 0 { Effort::Low } else { Effort::Full };
        let mut after = before.clone();
        let show = |function| text::print(&machine, function);
        let run = std::panic::AssertUnwindSafe(|| allocator.allocate(&machine, &mut after, effort));
        match std::panic::catch_unwind(run) {
            Ok(Ok(stats)) => total += stats,
            failure => panic!("seed {seed}: {failure:?}\n{}", show(&before)),
        }
        if let Err(error) = checker.check(&machine, &before, &after) {
            panic!("seed {seed}: {error}\n{}\n{}", show(&before), show(&after));
        }
    }
    for (name, tally) in total.rows() {
        assert!(tally.count > 100, "the functions hardly need {name}");
    }
}

#[test]
fn the_result_does_not_depend_on_earlier_functions() {
    let mut used = Allocator::default();
    for seed in 2000..2200 {
        let (machine, mut function) = case(seed);
        let (fresh, _) = allocate(&machine, &function);
        used.allocate(&machine, &mut function, Effort::Full).unwrap();
        assert_eq!(text::print(&machine, &function), text::print(&machine, &fresh), "seed {seed}");
    }
}

#[test]
fn the_text_form_round_trips() {
    for seed in 1000..1100 {
        let (machine, before) = case(seed);
        for function in [allocate(&machine, &before).0, before] {
            let printed = text::print(&machine, &function);
            assert_eq!(text::print(&machine, &parse::function(&machine, &printed)), printed);
        }
    }
}

/// So many values are live through so many blocks that liveness gives up on the later ones, phis among them.
#[test]
fn values_beyond_the_liveness_budget_live_in_their_slots() {
    const COUNT: usize = 600;
    let mut text = String::from("b0:\n");
    (0..COUNT).for_each(|value| writeln!(text, "v{value} = op").unwrap());
    let [first, phi, next] = [0, 1, 2].map(|at| COUNT + at);
    writeln!(text, "v{first} = op\njump -> b1(v{first})\nb1(v{phi}):\nv{next}{{tied 1}} = add v{phi}, v0\njump -> b2")
        .unwrap();
    (2..COUNT).for_each(|block| writeln!(text, "b{block}:\njump -> b{}", block + 1).unwrap());
    writeln!(text, "b{COUNT}:").unwrap();
    (0..=phi).for_each(|value| writeln!(text, "op v{value}").unwrap());
    writeln!(text, "branch -> b1(v{next}) 0.5, b{0} 0.5\nb{0}:\nreturn", COUNT + 1).unwrap();
    let machine = machines::machine(16, 0);
    let (_, stats) = allocate(&machine, &parse::function(&machine, &text));
    assert_eq!(stats.spilled_phis.count, 1);
}

#[test]
fn bad_functions_are_errors() {
    let machine = machines::machine(3, 1);
    let error = |text: &str| {
        let mut function = parse::function(&machine, text);
        Allocator::default().allocate(&machine, &mut function, Effort::Full).expect_err(text)
    };
    for inst in [
        "asm v0, v1, v2, v3",
        "asm v0{=r0}, v1{=r0}",
        "asm v0{=sp}",
        "asm v0{=f0}",
        "asm v0{r0, r1}, v1{r0, r1}, v2{r0, r1}",
        "!v4 = asm v0, v1, v2",
        "!v4{=r0} = asm v0{=r0}",
        "v4 = asm clobbers {r0, r1, r2}",
        "v4{tied 2}, v5{tied 2} = asm v0",
    ] {
        let error = error(&format!("b0:\nv0 = op\nv1 = op\nv2 = op\nv3 = op\n{inst}\nreturn"));
        assert!(matches!(error, AllocError::Unsatisfiable { name: "asm", .. }), "{inst}: {error}");
    }
    for text in
        ["b0:\nop v0\nv0 = op\nreturn", "b0:\nbranch -> b1 0.5, b2 0.5\nb1:\nv0 = op\njump -> b2\nb2:\nreturn v0"]
    {
        assert!(matches!(error(text), AllocError::Undefined { value: VReg(0), .. }));
    }
}

#[test]
fn an_input_may_be_fixed_to_a_scratch_register() {
    let machine = machines::machine(3, 1);
    let before = parse::function(&machine, "b0:\nv0 = op\nop v0{=scratch}\nreturn v0{=r0}");
    assert_eq!(allocate(&machine, &before).1.copies.count, 1);
}
