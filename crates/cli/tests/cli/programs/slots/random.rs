//! Random functions whose lifetime markers follow no discipline, and which report each step to `overlap.c`.

use fastrand::Rng;

const DECLARATIONS: &str =
    "declare @started(i32)\ndeclare @ending(i32)\ndeclare @seen(i32, word, i32, i32)\ndeclare @choose() -> i32\n";
/// A number that no slot has.
const NO_SLOT: usize = 63;

/// A module with a function for each seed, and a list of them.
pub fn module(seeds: std::ops::Range<u64>) -> String {
    let mut text = String::from(DECLARATIONS);
    let mut list = String::new();
    for seed in seeds {
        let mut writer = Writer { rng: Rng::with_seed(seed), slots: Vec::new(), lines: Vec::new() };
        writer.function();
        text += &format!("func @f{seed}() internal {{\n{}\n}}\n", writer.lines.join("\n"));
        list += &format!("@f{seed}, ");
    }
    text + &format!("data @functions align 8 = ptr {list}null\n")
}

struct Writer {
    rng: Rng,
    /// The size and alignment of each.
    slots: Vec<(u32, u32)>,
    lines: Vec<String>,
}

impl Writer {
    fn function(&mut self) {
        for slot in 0..self.rng.usize(2..14) {
            let (size, align) = (self.rng.u32(1..300), 1 << self.rng.u32(0..7));
            self.slots.push((size, align));
            self.lines.push(format!("%s{slot} = slot {size} align {align}"));
        }
        let blocks = self.rng.usize(2..10);
        let first = self.edge(0);
        self.lines.push(format!("jump {first}"));
        for block in 0..blocks {
            self.lines.push(format!("b{block}(%n{block}: i32, %p{block}: ptr, %bytes{block}: i32):"));
            self.see(&format!("%n{block}"), &format!("%p{block}"), &format!("%bytes{block}"), 1);
            (0..self.rng.usize(0..4)).for_each(|_| self.statement(0));
            let near = self.rng.usize(0..blocks);
            let far = (near + self.rng.usize(1..blocks)) % blocks;
            let (near, far) = (self.edge(near), self.edge(far));
            self.lines.push(format!("%way{block} = call @choose()\nswitch %way{block}, out, {near} [0], {far} [1]"));
        }
        self.lines.push("out:\nreturn".into());
    }

    /// An edge that sometimes carries a slot.
    fn edge(&mut self, to: usize) -> String {
        let slot = self.rng.usize(0..8 * self.slots.len());
        match self.slots.get(slot) {
            Some((size, _)) => format!("b{to}({slot}, %s{slot}, {size})"),
            None => format!("b{to}({NO_SLOT}, null, 0)"),
        }
    }

    fn statement(&mut self, depth: u32) {
        let slot = self.rng.usize(0..self.slots.len());
        match self.rng.u32(0..12) {
            0 => self.start(slot),
            1 | 2 => self.end(slot),
            3 => self.see_slot(slot),
            4 => self.see_either(slot),
            _ => {
                self.start(slot);
                if depth < 2 && self.rng.bool() {
                    self.statement(depth + 1);
                }
                // Without this, the slot is known only by an address from an earlier life.
                if self.rng.u32(0..4) != 0 {
                    self.see_slot(slot);
                }
                self.end(slot);
            }
        }
    }

    fn start(&mut self, slot: usize) {
        self.lines.push(format!("lifetime_start %s{slot}\ncall @started({slot})"));
    }

    fn end(&mut self, slot: usize) {
        self.lines.push(format!("call @ending({slot})\nlifetime_end %s{slot}"));
    }

    fn see_slot(&mut self, slot: usize) {
        let (size, align) = self.slots[slot];
        self.see(&slot.to_string(), &format!("%s{slot}"), &size.to_string(), align);
    }

    fn see_either(&mut self, a: usize) {
        let (b, at) = (self.rng.usize(0..self.slots.len()), self.lines.len());
        let (size_a, size_b) = (self.slots[a].0, self.slots[b].0);
        self.lines.push(format!(
            "%coin{at} = call @choose()\n%is{at} = icmp eq %coin{at}, 0\n%which{at}: i32 = select %is{at}, {a}, {b}
            %place{at} = select %is{at}, %s{a}, %s{b}\n%size{at}: i32 = select %is{at}, {size_a}, {size_b}"
        ));
        self.see(&format!("%which{at}"), &format!("%place{at}"), &format!("%size{at}"), 1);
    }

    fn see(&mut self, slot: &str, address: &str, bytes: &str, align: u32) {
        let at = self.lines.len();
        self.lines.push(format!("%a{at}: word = ptr_to_int {address}\ncall @seen({slot}, %a{at}, {bytes}, {align})"));
    }
}
