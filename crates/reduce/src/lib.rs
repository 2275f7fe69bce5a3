//! Shrinks a module while a test still holds on it.
//!
//! A step is one kind of edit, which a module offers at some number of sites. The search tries a step at all its sites
//! at once, then at halves, and so on down to single sites. It keeps a candidate that is smaller, is valid and passes
//! the test, in that order, so the test sees no invalid module and the search ends.
//!
//! Chordal's own text is edited as a [`graph`]. The other languages are edited as [`text`], which keeps what their
//! readers would translate away.

mod graph;
mod text;

use hashbrown::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

/// The language of the module and of all candidates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Chordal,
    Llvm,
    Qbe,
}

/// Decides on candidates, and is told of each that is kept.
pub trait Judge {
    /// Ends the search.
    type Error;

    fn is_valid(&mut self, text: &[u8]) -> Result<bool, Self::Error>;

    /// Runs the test on a valid candidate of the step called `step`.
    fn holds(&mut self, step: &'static str, text: &[u8]) -> Result<bool, Self::Error>;

    /// The candidate that was tested last is the best so far.
    fn keep(&mut self, text: &[u8]) -> Result<(), Self::Error>;
}

/// A step's view of one module: its number of sites, and what an edit at some of them gives.
struct Sites<'a> {
    count: usize,
    edit: Edit<'a>,
}

type Edit<'a> = Box<dyn Fn(Range<usize>) -> Option<Vec<u8>> + 'a>;

impl<'a> Sites<'a> {
    fn of<T: 'a>(sites: Vec<T>, edit: impl Fn(&[T]) -> Option<Vec<u8>> + 'a) -> Sites<'a> {
        Sites { count: sites.len(), edit: Box::new(move |range| edit(&sites[range])) }
    }
}

struct Step {
    name: &'static str,
    /// Its edits do not combine, so it tries one site at a time, and waits until the module is small.
    is_fine: bool,
    sites: fn(&[u8], Language) -> Sites<'_>,
}

/// A fine step with more sites than this is left out. Each site costs a reading of the module, and perhaps a test.
const MOST_FINE_SITES: usize = 4000;

/// Returns the smallest module found. The test holds on `module`, which is valid.
pub fn reduce<J: Judge>(module: &[u8], language: Language, judge: &mut J) -> Result<Vec<u8>, J::Error> {
    let own = if language == Language::Chordal { graph::STEPS } else { text::CODE_STEPS };
    let mut search = Search { language, judge, best: module.to_vec(), rejected: HashSet::new() };
    let mut takes_fine_steps = false;
    loop {
        let before = size(&search.best);
        for step in own.iter().chain(text::STEPS).filter(|step| takes_fine_steps || !step.is_fine) {
            search.take(step)?;
        }
        if size(&search.best) == before && std::mem::replace(&mut takes_fine_steps, true) {
            return Ok(search.best);
        }
    }
}

/// What the search makes smaller: lines first, and then bytes.
pub fn size(text: &[u8]) -> (usize, usize) {
    (text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()).count(), text.len())
}

struct Search<'a, J> {
    language: Language,
    judge: &'a mut J,
    best: Vec<u8>,
    /// The hashes of the candidates that failed. Different steps and rounds often make the same one.
    rejected: HashSet<u64>,
}

impl<J: Judge> Search<'_, J> {
    /// Goes from the last site to the first, so that an edit leaves the numbers of the sites still to come alone.
    fn take(&mut self, step: &Step) -> Result<(), J::Error> {
        let (mut width, mut end) = (if step.is_fine { 1 } else { usize::MAX }, usize::MAX);
        loop {
            let best = self.best.clone();
            let sites = (step.sites)(&best, self.language);
            if sites.count == 0 || step.is_fine && sites.count > MOST_FINE_SITES {
                return Ok(());
            }
            (width, end) = (width.min(sites.count), end.min(sites.count));
            loop {
                if end == 0 && width == 1 {
                    return Ok(());
                } else if end == 0 {
                    (width, end) = (width.div_ceil(2), sites.count);
                }
                let range = end.saturating_sub(width)..end;
                end = range.start;
                if let Some(candidate) = (sites.edit)(range)
                    && self.accepts(step, candidate)?
                {
                    break;
                }
            }
        }
    }

    fn accepts(&mut self, step: &Step, candidate: Vec<u8>) -> Result<bool, J::Error> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&candidate);
        let accepts = size(&candidate) < size(&self.best)
            && self.rejected.insert(hash)
            && self.judge.is_valid(&candidate)?
            && self.judge.holds(step.name, &candidate)?;
        if accepts {
            self.judge.keep(&candidate)?;
            self.best = candidate;
        }
        Ok(accepts)
    }
}
