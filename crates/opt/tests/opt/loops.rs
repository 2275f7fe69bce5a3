//! Counted loops of many shapes do the same before and after, and each loop pass changes some of them.

use crate::{optimize_with, print};
use chordal_ir::{Arch, Interpreter, Module, Stop, text};
use fastrand::Rng;

const LOOP_PASSES: [&str; 6] = ["rotate", "unroll", "partial-unroll", "loop-idioms", "hoist", "reduce-strength"];
const SEEDS: u64 = 600;

/// Runs `@kernel` with several bounds, on arrays that overlap or not, and prints all of memory's checksum each time.
const DRIVER: &str = "
declare @putchar(i32) -> i32
data @memory align 16 = zero 1024
data @other align 16 = zero 1024
func @checksum(%start: ptr, %seed: i32) -> i32 {
    jump next(0, %seed)
next(%at: WORD, %sum: i32):
    %address = ptr_add %start, %at
    %word: i32 = load %address
    %product = mul %sum, 31
    %new_sum = add %product, %word
    store %address, %new_sum
    %on = add %at, 4
    %more = icmp ne %on, 1024
    branch %more, next(%on, %new_sum), done
done:
    return %new_sum
}
func @try(%n: i32, %distance: WORD) {
    %a = ptr_add @memory, 512
    %b = ptr_add %a, %distance
    %result = call @kernel(%a, %b, %n)
    %first = call @checksum(@memory, %result)
    %second = call @checksum(@other, %first)
    %high = lshr %second, 16
    %mixed = xor %second, %high
    %byte = and %mixed, 255
    call @putchar(%byte)
    return
}
func @main() -> i32 {
    call @try(5, 0)
    call @try(0, 4)
    call @try(1, 8)
    call @try(6, -200)
    call @try(-4, 4)
    call @try(9, 12)
    return 0
}
";

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Statements that define `%NAME`, an address that follows the counter.
fn address(random: &mut Rng, name: &str, word: &str, promise: &str, bytes: u32) -> String {
    let base = pick(random, &["%a", "%b", "%own", "%moving"]);
    let index = match random.u32(..7) {
        _ if base == "%moving" => return format!("%{name} = ptr_add %moving, {}\n", bytes * random.u32(..2)),
        0 => format!("add {promise} %i, %n"),
        1 => format!("mul {promise} %i, %n"),
        2 => format!("sub {promise} %n, %i"),
        3 => format!("add {promise} %i, 2"),
        4 => return format!("%{name} = ptr_add {base}, {}\n", 4 * random.u32(..3)),
        _ => "add %i, 0".into(),
    };
    let extension = pick(random, &["sext", "sext", "sext", "zext"]);
    let wide = if word == "i32" { format!("add %{name}_index, 0") } else { format!("{extension} %{name}_index") };
    let scale = bytes * pick(random, &[1, 1, 1, 3]);
    format!(
        "%{name}_index = {index}\n%{name}_wide: {word} = {wide}\n%{name}_offset = mul %{name}_wide, {scale}\n%{name} = ptr_add {base}, %{name}_offset\n"
    )
}

fn kernel(random: &mut Rng, word: &str) -> String {
    let promise = pick(random, &["nsw", "nsw", "nuw", ""]);
    let (start, step, cond, bound) = match random.u32(..6) {
        0 => ("%n", -1, pick(random, &["sgt", "sge", "ne", "ugt"]), "0"),
        1 => ("7", -2, "sgt", pick(random, &["0", "%n"])),
        2 => ("-3", 1, pick(random, &["slt", "sle", "ne"]), pick(random, &["4", "%n"])),
        _ => (
            "0",
            pick(random, &[1, 1, 2]),
            pick(random, &["slt", "ult", "ne", "sle"]),
            pick(random, &["6", "%n", "%n"]),
        ),
    };
    let (ty, bytes) = pick(random, &[("i8", 1), ("i32", 4), ("i32", 4)]);
    let (from, to) = (address(random, "from", word, promise, bytes), address(random, "to", word, promise, bytes));
    let widened = if bytes == 1 { "zext %loaded" } else { "add %loaded, 0" };
    let read = format!("{from}%loaded: {ty} = load %from\n%value: i32 = {widened}\n");
    let (work, sum) = match random.u32(..9) {
        0 => (format!("{to}store %to, {ty} {}\n", pick(random, &[0, -1, 7])), "%sum"),
        1 => (format!("{read}{to}store %to, %loaded\n"), "%sum"),
        2 => (String::new(), "%sum"),
        3 => (format!("{read}%old: i32 = load %own\n%new = add %old, %value\nstore %own, %new\n"), "%sum"),
        4 => (
            format!(
                "{read}%low = and %value, 7\n%stop = icmp eq %low, 0\nbranch %stop, done(%i, %value), rest\nrest:\n{to}store %to, {ty} 9\n"
            ),
            "%sum",
        ),
        5 => (
            format!("{read}%same: i32 = load %b\n%product = mul %same, %value\n%total = add %sum, %product\n"),
            "%total",
        ),
        6 => ("%old: i32 = load %b\n%tripled = mul %old, 3\n%new = add %tripled, %i\nstore %b, %new\n".into(), "%old"),
        _ => {
            (format!("{read}%total = add %sum, %value\n{to}%changed = add %loaded, 1\nstore %to, %changed\n"), "%total")
        }
    };
    let steps = format!("%next = add {promise} %i, {step}\n%further = ptr_add %moving, {bytes}\n");
    let again = format!("head(%next, %further, {sum})");
    let body = match random.bool() {
        true => {
            format!("%go = icmp {cond} %i, {bound}\nbranch %go, body, done(%i, %sum)\nbody:\n{work}{steps}jump {again}")
        }
        false => format!("{work}{steps}%go = icmp {cond} %next, {bound}\nbranch %go, {again}, done(%next, {sum})"),
    };
    // Counting to a bound that is never met would take too long.
    let skip = if bound == "%n" || start == "%n" { "icmp slt %n, 1" } else { "icmp eq %n, 99" };
    let skip = if matches!(cond, "ne" | "ult" | "ugt") { skip } else { "icmp eq %n, 99" };
    format!(
        "func @kernel(%a: ptr, %b: ptr, %n: i32) -> i32 {{\n%own = ptr_add @other, 512\n%skip = {skip}\n\
         branch %skip, done(0, 0), head({start}, %b, 1)\nhead(%i: i32, %moving: ptr, %sum: i32):\n{body}\n\
         done(%last: i32, %carried: i32):\n%result = add %last, %carried\nreturn %result\n}}\n"
    )
}

fn output(module: &Module) -> Result<Vec<u8>, Stop> {
    let mut interpreter = Interpreter::new(module)?;
    interpreter.limit_steps(200_000);
    interpreter.run_main().map(|_| interpreter.output().to_vec())
}

#[test]
fn counted_loops_keep_their_effect() {
    let (mut defined, mut changed_by) = (0, [0; LOOP_PASSES.len()]);
    for seed in 0..SEEDS {
        let arch = Arch::ALL[seed as usize % 4];
        let word = if arch == Arch::I686 { "i32" } else { "i64" };
        let (driver, kernel) = (DRIVER.replace("WORD", word), kernel(&mut Rng::with_seed(seed), word));
        let read = |text: String| {
            text::parse(text.as_bytes(), Some(arch))
                .unwrap_or_else(|fault| panic!("{fault}\n{}", &text[fault.span.clone()]))
        };
        let mut module = read(format!("chordal 1\n{driver}{kernel}"));
        // A promise that the loop breaks, or an index out of its array, leaves nothing to compare.
        let Ok(expected) = output(&module) else { continue };
        defined += 1;
        optimize_with(&mut module, |options| options.disabled_passes.extend((seed % 8 < 6).then(|| "inline".into())));
        assert!(output(&module) == Ok(expected), "seed {seed}:\n{kernel}");

        let alone = read(format!("chordal 1\ndata @other align 16 = zero 1024\n{kernel}"));
        let without = |pass: Option<&str>| {
            let mut module = alone.clone();
            optimize_with(&mut module, |options| {
                options.verify = false;
                options.disabled_passes.extend(pass.map(Into::into));
            });
            print(&module)
        };
        let whole = without(None);
        for (count, pass) in changed_by.iter_mut().zip(LOOP_PASSES) {
            *count += u32::from(without(Some(pass)) != whole);
        }
    }
    assert!(defined > SEEDS / 3, "only {defined} programs are defined");
    assert!(changed_by.iter().all(|&count| count >= 10), "{LOOP_PASSES:?} changed {changed_by:?}");
}
