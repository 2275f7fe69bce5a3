//! Edits the bodies of functions in LLVM's and QBE's languages.
//!
//! A body is taken apart into blocks of statements. After an edit it is put together again without the blocks that are
//! no longer reached or that only continue another, and with phis that name just the predecessors that are left.

use super::outline::{self, Outline};
use crate::{Language, Sites};
use hashbrown::HashMap;

type Text = Vec<u8>;

/// What takes the place of a block's terminator.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Leave,
    First,
    Last,
}

/// What the users of a dropped statement get.
#[derive(Clone, Copy)]
pub(super) enum Substitute {
    Zero,
    /// That one of the values that it reads.
    Operand(usize),
}

#[derive(Clone)]
struct Block {
    /// As a jump names it. LLVM's entry block need not have one.
    label: Option<Text>,
    /// The last is the terminator.
    statements: Vec<Text>,
}

#[derive(Clone)]
struct Body<'a> {
    language: Language,
    /// The lines between the braces.
    text: &'a [u8],
    blocks: Vec<Block>,
    renamed: HashMap<Text, Text>,
}

/// Offers what `find` gives for each body, and puts the bodies that `edit` has changed back into the text.
fn within<'a, T: 'a>(
    text: &'a [u8],
    language: Language,
    find: impl Fn(&Body) -> Vec<T>,
    edit: impl Fn(&mut Body, &T) + 'a,
) -> Sites<'a> {
    let functions = Outline::of(text, language).items.into_iter().filter(|item| item.is_function);
    let bodies: Vec<_> = functions.filter_map(|item| Body::read(item.text, language)).collect();
    let sites = bodies.iter().enumerate().flat_map(|(at, body)| find(body).into_iter().map(move |site| (at, site)));
    Sites::of(sites.collect(), move |chosen| {
        let changes = chosen.chunk_by(|a, b| a.0 == b.0).map(|group| {
            let mut body = bodies[group[0].0].clone();
            group.iter().rev().for_each(|(_, site)| edit(&mut body, site));
            (body.text, body.write())
        });
        Some(outline::splice(text, changes))
    })
}

pub(super) fn functions(text: &[u8], language: Language) -> Sites<'_> {
    within(text, language, |_| vec![()], |body, ()| body.blocks[0].statements = vec![body.leave()])
}

pub(super) fn blocks(text: &[u8], language: Language, ending: Ending) -> Sites<'_> {
    let least = if ending == Ending::Leave { 1 } else { 2 };
    let find = |body: &Body| (0..body.blocks.len()).filter(|&at| body.targets(at).len() >= least).collect();
    within(text, language, find, move |body, &at| {
        let targets = body.targets(at);
        let terminator = match ending {
            Ending::Leave => body.leave(),
            Ending::First => body.jump(targets[0]),
            Ending::Last => body.jump(targets[targets.len() - 1]),
        };
        let last = body.blocks[at].statements.len() - 1;
        match body.as_plain_call(&body.blocks[at].statements[last]).filter(|_| ending == Ending::First) {
            Some(call) => body.blocks[at].statements[last] = call,
            None => body.drop_statement(at, last, Substitute::Zero),
        }
        body.blocks[at].statements.push(terminator);
    })
}

pub(super) fn statements(text: &[u8], language: Language, substitute: Substitute) -> Sites<'_> {
    let find = |body: &Body| {
        let inner = |(at, block): (usize, &Block)| (0..block.statements.len() - 1).map(move |index| (at, index));
        body.blocks.iter().enumerate().flat_map(inner).collect()
    };
    within(text, language, find, move |body, &(at, index)| body.drop_statement(at, index, substitute))
}

impl Body<'_> {
    fn read(function: &[u8], language: Language) -> Option<Body<'_>> {
        let lines: Vec<_> = outline::lines(function).collect();
        let opens = lines.iter().position(|line| outline::words(line, language).last() == Some(b"{"))?;
        let inner = lines.get(opens + 1..lines.len() - 1)?;
        let text = outline::span(function, inner.first()?, inner.last()?);
        let mut body = Body { language, text, blocks: Vec::new(), renamed: HashMap::new() };
        for statement in outline::balanced(text, language) {
            let words: Vec<_> = outline::words(statement, language).collect();
            let label = match words[..] {
                [name, b":"] => Some([b"%", name].concat()),
                [name] if name.starts_with(b"@") => Some(name.to_vec()),
                _ => None,
            };
            if let Some(label) = &label {
                body.make_fall_explicit(label);
            }
            if label.is_some() || body.blocks.is_empty() {
                body.blocks.push(Block { label: label.clone(), statements: Vec::new() });
            }
            let statements = &mut body.blocks.last_mut()?.statements;
            match (words[0], statements.last_mut()) {
                _ if label.is_some() => {}
                (b"to" | b"cleanup" | b"catch" | b"filter", Some(begun)) => begun.extend(statement),
                _ => statements.push(statement.to_vec()),
            }
        }
        (!body.blocks.is_empty() && body.blocks.iter().all(|block| !block.statements.is_empty())).then_some(body)
    }

    /// In QBE's language, a block without a terminator falls into the next.
    fn make_fall_explicit(&mut self, next: &[u8]) {
        let jump = self.jump(next);
        let Some(block) = self.blocks.last_mut().filter(|_| self.language == Language::Qbe) else { return };
        let last = block.statements.last().and_then(|last| outline::words(last, Language::Qbe).next());
        if !matches!(last, Some(b"jmp" | b"jnz" | b"ret" | b"hlt")) {
            block.statements.push(jump);
        }
    }

    fn words<'a>(&self, statement: &'a [u8]) -> Vec<&'a [u8]> {
        outline::words(statement, self.language).collect()
    }

    fn jump(&self, label: &[u8]) -> Text {
        [if self.language == Language::Llvm { &b"  br label "[..] } else { b"\tjmp " }, label, b"\n"].concat()
    }

    /// Any function may end so, whatever it returns.
    fn leave(&self) -> Text {
        if self.language == Language::Llvm { b"  unreachable\n".to_vec() } else { b"\thlt\n".to_vec() }
    }

    /// LLVM's `invoke` without its edges.
    fn as_plain_call(&self, terminator: &[u8]) -> Option<Text> {
        let words = self.words(terminator);
        let keyword = words.iter().take(3).find(|&&word| word == b"invoke")?;
        let edges = words.windows(2).position(|pair| pair == [&b"to"[..], b"label"])?;
        let before = words[edges - 1];
        let rest = outline::span(terminator, &before[before.len()..], terminator);
        Some(outline::splice(terminator, [(*keyword, &b"call"[..]), (rest, b"\n")].into_iter()))
    }

    fn targets(&self, block: usize) -> Vec<&[u8]> {
        let words = self.words(self.blocks[block].statements.last().map_or(&[], Vec::as_slice));
        let is_target = |pair: &&[&[u8]]| pair[0] == b"label" || self.language == Language::Qbe && pair[1][0] == b'@';
        words.windows(2).filter(is_target).map(|pair| pair[1]).collect()
    }

    fn drop_statement(&mut self, block: usize, index: usize, substitute: Substitute) {
        let statement = self.blocks[block].statements.remove(index);
        let [result, b"=", ref rest @ ..] = self.words(&statement)[..] else { return };
        let zero = if self.language == Language::Llvm { &b"zeroinitializer"[..] } else { b"0" };
        let operand = match substitute {
            Substitute::Zero => None,
            Substitute::Operand(at) => rest.iter().copied().filter(|word| word[0] == b'%').nth(at),
        };
        // In QBE's language, a value may be assigned again.
        let assigns = |other: &Text| outline::words(other, Language::Qbe).take(2).eq([result, b"="]);
        if self.language == Language::Llvm || !self.blocks.iter().flat_map(|block| &block.statements).any(assigns) {
            self.renamed.insert(result.to_vec(), operand.unwrap_or(zero).to_vec());
        }
    }

    fn write(mut self) -> Text {
        let predecessors = self.predecessors();
        for at in (0..self.blocks.len()).filter(|&at| at > 0 && !predecessors[at].is_empty()) {
            let mut statements = std::mem::take(&mut self.blocks[at].statements);
            statements.retain_mut(|statement| self.prune_phi(statement, &predecessors[at]));
            self.blocks[at].statements = statements;
        }
        let (mut text, mut open) = (Text::new(), None);
        for at in (0..self.blocks.len()).filter(|&at| at == 0 || !predecessors[at].is_empty()) {
            let label = self.blocks[at].label.clone();
            // The block that is being written ends in a jump, which is the only way here.
            let head = open.filter(|&(_, last, _)| predecessors[at] == [last] && self.targets(last).len() == 1);
            match (
                head.and_then(|(head, _, end): (usize, usize, usize)| {
                    Some((head, self.blocks[head].label.clone()?, end))
                }),
                &label,
            ) {
                (Some((head, name, end)), Some(label)) => {
                    text.truncate(end);
                    self.renamed.insert(label.clone(), name);
                    open = Some((head, at, 0));
                }
                _ => {
                    text.extend(label.iter().flat_map(|label| self.header(label)));
                    open = Some((at, at, 0));
                }
            }
            for statement in &self.blocks[at].statements {
                open = open.map(|(head, last, _)| (head, last, text.len()));
                text.extend(statement);
            }
        }
        let changes = outline::words(&text, self.language).filter_map(|word| {
            // A chain of names is as long as there are names, unless it is a cycle.
            let chain = std::iter::successors(self.renamed.get(word), |name| self.renamed.get(*name));
            Some((word, chain.take(self.renamed.len()).last()?))
        });
        outline::splice(&text, changes)
    }

    fn header(&self, label: &[u8]) -> Text {
        if self.language == Language::Llvm { [&label[1..], b":\n"].concat() } else { [label, b"\n"].concat() }
    }

    /// For each block, the reachable blocks that lead to it.
    fn predecessors(&self) -> Vec<Vec<usize>> {
        let places: HashMap<_, _> =
            self.blocks.iter().enumerate().filter_map(|(at, block)| Some((block.label.as_deref()?, at))).collect();
        let (mut predecessors, mut work) = (vec![Vec::new(); self.blocks.len()], vec![0]);
        while let Some(from) = work.pop() {
            for &to in self.targets(from).into_iter().filter_map(|label| places.get(label)) {
                work.extend((predecessors[to].is_empty() && to > 0).then_some(to));
                predecessors[to].push(from);
            }
        }
        predecessors
    }

    /// Keeps one entry of a phi for each edge that is left. Returns whether the statement stays.
    fn prune_phi(&mut self, statement: &mut Text, predecessors: &[usize]) -> bool {
        let words = self.words(statement);
        let Some(keyword) = words.iter().take(4).position(|&word| word == b"phi") else { return true };
        let mut entries = self.phi_entries(statement, &words[keyword + 1..]);
        let (Some(first), Some(last)) = (entries.first(), entries.last()) else { return true };
        let whole = outline::span(statement, first.text, last.text);
        let mut edges: Vec<_> = predecessors.iter().map(|&from| self.blocks[from].label.as_deref()).collect();
        entries.retain(|entry| {
            let is_entry_block = self.blocks.iter().all(|block| block.label.as_deref() != Some(entry.label));
            let edge = edges.iter().position(|&edge| edge.map_or(is_entry_block, |label| label == entry.label));
            edge.map(|at| edges.swap_remove(at)).is_some()
        });
        if let ([only], Language::Llvm) = (&entries[..], self.language) {
            self.renamed.insert(words[0].to_vec(), only.value.to_vec());
            return false;
        }
        let kept = entries.iter().map(|entry| entry.text).collect::<Vec<_>>().join(&b", "[..]);
        *statement = outline::splice(statement, [(whole, kept)].into_iter());
        true
    }

    /// LLVM writes an entry as `[ value, %label ]`, and QBE as `@label value`.
    fn phi_entries<'a>(&self, statement: &'a [u8], words: &[&'a [u8]]) -> Vec<PhiEntry<'a>> {
        let entry = |(at, window): (usize, &[&'a [u8]])| match (self.language, window) {
            (Language::Qbe, &[label, value]) if label[0] == b'@' => {
                Some(PhiEntry { text: outline::span(statement, label, value), label, value })
            }
            (Language::Llvm, &[label, close @ b"]"]) if label[0] == b'%' => {
                let open = words[..at].iter().rposition(|&word| word == b"[").filter(|&open| open + 2 < at)?;
                let value = outline::span(statement, words[open + 1], words[at - 2]);
                Some(PhiEntry { text: outline::span(statement, words[open], close), label, value })
            }
            _ => None,
        };
        words.windows(2).enumerate().filter_map(entry).collect()
    }
}

struct PhiEntry<'a> {
    text: &'a [u8],
    label: &'a [u8],
    value: &'a [u8],
}
